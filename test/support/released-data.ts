// What released versions stored, with throwaway keys. Never make these files again: they stand for what users have.
import { execFileSync } from "node:child_process";
import { globSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync, zstdDecompressSync } from "node:zlib";
import { create } from "tar";
import { expect } from "vitest";
import { newPage } from "./browser.ts";
import { repoRoot, scratchDir } from "./folders.ts";
import { newInstallation, sharedServers } from "./service.ts";
import { fetchByHost, visitorOf } from "./supabase-client.ts";

/** What the data folder and the backup of 65828ef hold. Its addresses have the port of the day: see `onPortOf`. */
export const facts = JSON.parse(readFileSync(join(repoRoot, "test/platform/store/65828ef.json"), "utf8"));

function unpacked(path) {
  const dir = scratchDir();
  const input = zstdDecompressSync(readFileSync(join(repoRoot, path)));
  execFileSync("tar", ["-xf", "-"], { cwd: dir, input });
  return dir;
}

/** The settings of a fresh copy of a stored data folder: "format-1", which d53d397 has too, or "65828ef". */
export function releasedFolder(name) {
  return { STAGEWRIGHT_DATA_DIR: unpacked(`test/platform/store/${name}.tar.zst`) };
}

/**
 * The file that `backup` wrote in "d53d397" or "65828ef", or in "format-2". It is kept with its databases' parts unzipped, where
 * what they share is stored once, and is zipped again here.
 */
export async function releasedBackup(name) {
  const cwd = unpacked(`test/server/upkeep/${name}.backup.tar.zst`);
  for (const part of globSync(join(cwd, "projects/*/{database,databases/*.folder}/*"))) {
    writeFileSync(part, gzipSync(readFileSync(part), { level: 1 }));
  }
  const file = join(scratchDir(), "backup.tar.gz");
  await create({ file, cwd, portable: true, gzip: { level: 1 } }, readdirSync(cwd));
  return file;
}

/** The settings of a fresh copy of the Postgres and the bucket that 65828ef's nodes shared. Its parts are kept unzipped too. */
export async function releasedSharedStore() {
  const dir = unpacked("test/platform/store/65828ef.shared.tar.zst");
  const [installation, { postgres, s3 }] = [await newInstallation("shared"), await sharedServers()];
  await postgres.query(installation.STAGEWRIGHT_DATABASE_URL, readFileSync(join(dir, "store.sql"), "utf8"));
  const bucket = join(dir, "bucket");
  for (const entry of readdirSync(bucket, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) {
      const bytes = readFileSync(path);
      await s3.client.putObject({
        Bucket: installation.STAGEWRIGHT_S3_BUCKET,
        Key: relative(bucket, path).replace(/\.unzipped$/, ""),
        Body: path.endsWith(".unzipped") ? gzipSync(bytes, { level: 1 }) : bytes,
      });
    }
  }
  return installation;
}

/** Gives a function that moves a stored address to this service's preview port. */
export async function onPortOf({ api }) {
  const { port } = new URL((await api.projects()).projects[0].previewUrl);
  return (url) => url.replace(/localhost:\d+/, `localhost:${port}`);
}

async function expectNotesAt(connection, users) {
  for (const { id, email, password, refreshToken, notes } of users) {
    const visitor = visitorOf(connection);
    const resumed = await visitor.auth.refreshSession({ refresh_token: refreshToken });
    expect(resumed).toMatchObject({ error: null, data: { user: { id } } });
    const { data } = await visitor.from("notes").select("body").order("id").throwOnError();
    expect(data.map(({ body }) => body)).toEqual(notes);
    expect((await visitorOf(connection).auth.signInWithPassword({ email, password })).error).toBeNull();
  }
  expect((await visitorOf(connection).from("notes").select()).error).toMatchObject({ code: "42501" });
}

async function opened(url, heading) {
  const page = await newPage();
  await page.goto(url);
  await page.getByRole("heading", { name: heading }).waitFor();
  return page;
}

async function expectPublishedSite(at) {
  const { url, anonKey, users, deploys, file, secret, variable } = facts.published;
  const live = { url: `${at(url)}_supabase`, anonKey };
  await expectNotesAt(live, users);

  const [{ email, password, notes }] = users;
  const owner = visitorOf(live);
  await owner.auth.signInWithPassword({ email, password });
  expect(await (await owner.storage.from(file.bucket).download(file.name)).data.text()).toBe(file.text);
  expect((await owner.functions.invoke(facts.published.function)).data).toEqual({
    length: secret.value.length,
  });

  await opened(at(deploys[1].url), deploys[1].heading);
  const page = await opened(at(url), deploys[0].heading);
  await page.getByText(variable.value).waitFor();
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByText(notes[0]).waitFor();
}

async function expectOwnersView(api) {
  const { id, deploys, users, testUser, secret, variable, mailTo, pending } = facts.published;
  const backend = api.backend(id, "live");
  expect(await api.deploys(id)).toMatchObject(
    deploys.map(({ id, commit }, index) => ({ id, commit, live: index === 0 })),
  );
  expect(await api.database(id)).toMatchObject({
    migrations: [{ name: "create_notes", status: "applied" }],
    pending: [{ name: pending, findings: [{ code: "destructive" }] }],
  });
  const people = [...users, testUser];
  const emailsOf = (list) => list.map(({ email }) => email).sort();
  expect(emailsOf((await backend.users()).users)).toEqual(emailsOf(people));
  for (const env of ["live", "preview"]) {
    expect((await api.backend(id, env).rows("notes")).count).toBe(
      people.flatMap(({ notes }) => notes).length,
    );
  }
  await api.backend(id).query("delete from notes");
  expect((await backend.rows("notes")).count).toBeGreaterThan(0);
  expect((await backend.variables()).map(({ name }) => name).sort()).toEqual([secret.name, variable.name]);
  expect(await backend.mail()).toMatchObject([{ to: mailTo }]);
}

/** All that 65828ef stored is there. Start the service with an empty STAGEWRIGHT_API_TOKEN. */
export async function expectAllOf65828ef(service) {
  const { api } = service;
  const { published, unpublished } = facts;
  const at = await onPortOf(service);
  expect(service.token).toBe(facts.apiToken);
  for (const { id, head, heading } of [published, unpublished]) {
    const project = await api.project(id);
    expect(project.head).toBe(head);
    expect((await api.runs(id))[0]).toMatchObject({ status: "succeeded", commit: head });
    await opened(project.previewUrl, heading);
  }
  expect((await api.project(unpublished.id)).previewUrl).toBe(at(unpublished.previewUrl));
  // The live address gave the old one away. Exported apps still call their backend there.
  expect((await fetchByHost(at(published.previewUrl))).status).toBe(404);
  const [{ email, password }] = published.users;
  const exported = visitorOf({ url: at(published.backendUrl), anonKey: published.anonKey });
  expect((await exported.auth.signInWithPassword({ email, password })).error).toBeNull();
  await expectPublishedSite(at);
  await expectOwnersView(api);
  await expectNotesAt({ url: at(unpublished.backendUrl), anonKey: unpublished.anonKey }, unpublished.users);
  expect(await api.deploys(unpublished.id)).toEqual([]);
}
