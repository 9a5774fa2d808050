// @tags quick
import { expect, test } from "vitest";
import { GitError } from "../../src/projects/git.ts";
import { titleFrom } from "../../src/projects/naming.ts";
import { remoteFailure } from "../../src/transfer/remote.ts";

test.each([
  ["Build me a habit tracker with sign-in", "Habit tracker"],
  [
    "A warm one-page site for a neighbourhood bakery, with a menu",
    "Warm one-page site for a neighbourhood bakery",
  ],
  [
    "A booking site for the yoga studio of my sister in the old town of Lisbon",
    "Booking site for the yoga studio of my sister",
  ],
  ["x".repeat(80), `X${"x".repeat(59)}`],
])("a title ends where a phrase does: %s", (prompt, title) => {
  expect(titleFrom(prompt)).toBe(title);
});

test.each([
  ["fatal: couldn't find remote ref refs/heads/mian", /^The repository has no branch "mian"/],
  ["fatal: Authentication failed", /Give an access token that it accepts\.$/],
  ["! [remote rejected] main (protected branch hook declined)", /^The remote refused the push/],
  ["fatal: repository 'x' not found", /try it with \.git/],
  ["fatal: Failed to connect", /that the host is up\.$/],
])("git's failure is told by its cause: %s", (output, words) => {
  const error = remoteFailure(new GitError(["fetch"], output, 128));
  expect(error.plain ?? error.message).toMatch(words);
});
