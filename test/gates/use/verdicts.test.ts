import { spawn } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadTemplates } from "../../../src/projects/templates.ts";
import { appWith, check, expectSound, home, previewsForFile } from "../../preview/apps.ts";
import { databaseFiles } from "../../support/database-files.ts";
import { repoRoot } from "../../support/folders.ts";
import { cases } from "./cases.ts";

const previews = previewsForFile();
const templates = await loadTemplates(join(repoRoot, "templates"));

function appOf({ template: name = "vite-react", sql, files }) {
  const template = templates.get(name);
  return { projectId: "test", template, tree: template.tree.with({ ...databaseFiles(sql), ...files }) };
}

// The benchmark judges all of them. Left out here are a slow app and the second fault of a kind.
const ONLY_IN_BENCH =
  /known miss|^office|^(next|sveltekit)$|no bucket|missing column|unknown relation|last step|isn't made|without its author|menu item|phone$(?<!a-phone)/;

test.each(cases.filter(({ id }) => !ONLY_IN_BENCH.test(id)).map((one) => [one.id, one]))(
  "%s",
  async (_, one) => {
    const report = await check(previews, appOf(one));
    expect(report.verified, report.text).toBe(one.verdict === "accept");
    if (one.says) {
      expect(report.text.replaceAll("\n", " ")).toMatch(one.says);
      expect(report.use.faults[0].image.length).toBeGreaterThan(1000);
    }
  },
);

test("a control that does nothing and a field with no name are warnings", async () => {
  const { use } = await expectSound(
    previews,
    appWith(
      home(
        "export const Home = () => <main><h1>Hi</h1><button>Share</button><select><option>A</option></select></main>;",
      ),
    ),
  );
  expect(use.warnings.map(({ message }) => message)).toEqual(
    expect.arrayContaining(['Clicking "Share" does nothing.', expect.stringContaining("accessible name")]),
  );
});

test("a quiz is played to its last page", async () => {
  const quiz = home(`import { useState } from "react";
const ANSWERS = "ash birch cedar elm fir hazel larch maple oak pine rowan spruce willow yew".split(" ");
export function Home() {
  const [at, setAt] = useState(0);
  if (at === 12) throw new Error("no results");
  return <main><h1>Which tree?</h1>{ANSWERS.slice(at, at + 2).map((name) => <button key={name + at} onClick={() => setAt(at + 1)}>{name + " " + ANSWERS[at]}</button>)}</main>;
}`);
  expect((await check(previews, appWith(quiz))).text).toContain("no results");
});

test("a busy machine and a slow backend change no verdict", async () => {
  for (let count = 0; count < 6; count += 1) {
    const spinner = spawn("nice", ["sh", "-c", "while :; do :; done"]);
    onTestFinished(() => void spinner.kill("SIGKILL"));
  }
  const fetch = () => new Promise((resolve) => setTimeout(resolve, 3500, new Response("null")));
  const showing = (markup) =>
    appWith(
      home(`import { useEffect, useState } from "react";
export function Home() {
  const [row, setRow] = useState<any>();
  useEffect(() => void fetch("/_supabase/rest/v1/notes").then((reply) => reply.json()).then(setRow), []);
  return row === undefined ? <p>Loading…</p> : ${markup};
}`),
      { kind: "proxied", anonKey: "key", fetch },
    );
  await expectSound(previews, showing("<p>No notes</p>"));
  expect((await check(previews, showing("<p>{row.title}</p>"))).text).toContain("reading 'title'");
});
