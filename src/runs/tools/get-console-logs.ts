import { z } from "zod";
import { listing } from "./listing.ts";
import { pagePath, withStagedApp } from "./staged-page.ts";
import { defineTool } from "./tool.ts";

const MAX_ENTRIES = 100;
const MAX_ENTRY_LENGTH = 1500;

export const getConsoleLogs = defineTool({
  name: "get_console_logs",
  description: "Load a page of the app and list its console output, uncaught errors and failed requests.",
  input: z.object({ path: pagePath }),
  effect: "reads",
  uses: ["previews", "appFor", "project", "stage"],
  async run({ path = "/" }, context) {
    const logs = await withStagedApp(context, (app) =>
      context.previews.consoleLogs(app, { path, signal: context.signal }),
    );
    const entries = logs.map(({ level, text, file, line }) => {
      const place = file ? ` ${[file, line].filter(Boolean).join(":")}` : "";
      return `[${level}]${place} ${text}`.slice(0, MAX_ENTRY_LENGTH);
    });
    return {
      text: listing(entries, MAX_ENTRIES, "Fix these first.") || `${path} loaded with no logs or errors.`,
    };
  },
});
