import { z } from "zod";
import { listing } from "./listing.ts";
import { lookAtStage, outlineOf, STAGED_PAGE_USES, stagedPageInput } from "./staged-page.ts";
import { pageInWords } from "./steps.ts";
import { defineTool } from "./tool.ts";

const MAX_ENTRIES = 100;
const MAX_ENTRY_LENGTH = 1500;

export const getConsoleLogs = defineTool({
  name: "get_console_logs",
  description:
    "Use the app, and list its console output, uncaught errors and failed requests, with the page's accessibility outline.",
  input: z.object(stagedPageInput),
  step: ({ path }) => ({ verb: "check", object: `${pageInWords(path)} for errors` }),
  pausesClock: true,
  effect: "reads",
  uses: STAGED_PAGE_USES,
  async run(input, context) {
    const look = await lookAtStage(input, context);
    const logs = look.logs.map(({ level, text, file, line }) => {
      const place = file ? ` ${[file, line].filter(Boolean).join(":")}` : "";
      return `[${level}]${place} ${text}`;
    });
    const replies = look.problems.map(({ message, reply }) => `[backend] ${message} (${reply})`);
    const entries = [...logs, ...new Set(replies)].map((entry) => entry.slice(0, MAX_ENTRY_LENGTH));
    const quiet = look.trouble ? "" : `${look.screen.address} loaded with no logs or errors.`;
    const text = [look.trouble, listing(entries, MAX_ENTRIES, "Fix these first.") || quiet, outlineOf(look)];
    return {
      text: text.filter(Boolean).join("\n\n"),
      outcome: input.steps && look.failure ? "failed" : "done",
    };
  },
});
