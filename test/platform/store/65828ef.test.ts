import { test } from "vitest";
import { expectAllOf65828ef, releasedFolder } from "../../support/released-data.ts";
import { startTestService } from "../../support/service.ts";

test("a data folder of 65828ef opens whole", async () => {
  await expectAllOf65828ef(
    await startTestService({ ...releasedFolder("65828ef"), STAGEWRIGHT_API_TOKEN: "" }),
  );
});
