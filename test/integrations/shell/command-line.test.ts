// @tags quick
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { soleProgram } from "../../../src/integrations/shell/command-line.ts";
import { Output, startAndEnd } from "../../../src/integrations/shell/output.ts";
import { policy } from "../../support/policy.ts";

const programOf = (command) => soleProgram(command, policy.commands.alwaysAsk);

test.each([
  ["npm test", "npm"],
  ["  npm run build -- --mode=test 2>&1 ", "npm"],
  [`grep -r 'a; b | c $(d)' "src/café app" *.ts`, "grep"],
  ["./ls -la", "./ls"],
])("%s runs only %s", (command, program) => {
  expect(programOf(command)).toBe(program);
});

test.each([
  "curl x",
  "/usr/bin/WGET x",
  "c'ur'l x",
  "c\\url x",
  "cur? x",
  "A=1 ls",
  "ls > ls",
  'ls "$(id)"',
  'ls "`id`"',
  "ls <(id)",
  "bash -c id",
  "env id",
  "xargs id",
  "find . -exec id",
  "ls 'open",
])("%s can't be approved in advance", (command) => {
  expect(programOf(command)).toBeUndefined();
});

test("no way of chaining a second program is covered", () => {
  const argument = fc.constantFrom("", " -l", " 'a b'", ' "c"', " ''", " 2>&1");
  const joint = fc.constantFrom(";", "&&", "||", "|", "|&", "&", "\n", "\r\n", " # '\n", "$(", "`", " \\\n");
  fc.assert(
    fc.property(argument, joint, argument, (before, chain, after) => {
      expect(programOf(`ls${before}${chain} id${after}`)).toBeUndefined();
    }),
    { seed: 11, numRuns: 500 },
  );
});

test("long output keeps its start and its end", () => {
  const output = new Output(100);
  for (let line = 0; line < 1000; line += 1) {
    output.add(Buffer.from(`${line}\n`));
  }
  expect(output.text).toMatch(/^0\n1\n.*bytes not kept.*998\n999\n$/s);
  expect(output.text.length).toBeLessThan(130);
  expect(startAndEnd("abcdefghij", 4)).toBe("ab\n[6 characters left out]\nij");
});
