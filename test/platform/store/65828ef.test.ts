import { expect, test, vi } from "vitest";
import { expectAllOf65828ef, releasedFolder, releasedSharedStore } from "../../support/released-data.ts";
import { sharedServers, spawnCli, startTestService, testEnv } from "../../support/service.ts";

test("a data folder of 65828ef opens whole", async () => {
  await expectAllOf65828ef(
    await startTestService({ ...releasedFolder("65828ef"), STAGEWRIGHT_API_TOKEN: "" }),
  );
});

test("the apps of its shared store move to Postgres whole, across a kill, and leave the bucket", async () => {
  const installation = { ...(await releasedSharedStore()), STAGEWRIGHT_API_TOKEN: "" };
  const first = spawnCli(["serve"], await testEnv(installation));
  const isAtSecondApp = () => first.output.stderr.match(/Moving the database/g)?.length > 1;
  await vi.waitUntil(isAtSecondApp, { timeout: 120_000 });
  await first.stop("SIGKILL");

  await expectAllOf65828ef(await startTestService(installation));
  const { s3 } = await sharedServers();
  const { Contents } = await s3.client.listObjectsV2({ Bucket: installation.STAGEWRIGHT_S3_BUCKET });
  expect(Contents.filter(({ Key }) => Key.includes("/database/"))).toEqual([]);
});
