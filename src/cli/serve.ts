import { findBrowser } from "../preview/browser.ts";
import { startService } from "../service.ts";
import { readSettings } from "../settings.ts";
import { readArguments } from "./arguments.ts";
import { stopRequested } from "./stop-signal.ts";
import { commandPrefix, studioLink } from "./studio-link.ts";

export async function serveCommand(args: string[]): Promise<number> {
  readArguments(args, [], {});
  const settings = readSettings(process.env);
  // One stray failure must not end everyone's runs.
  process.on("unhandledRejection", (error) => console.error(error));
  const stopped = stopRequested();
  console.log(
    "Starting Stagewright. The first start takes longer: it sets up the database and the template.",
  );
  const service = await startService({ STAGEWRIGHT_LOG: "activity", ...process.env });

  const command = commandPrefix(process.env);
  console.log(`\nStagewright is ready at ${service.url}, with its data in ${settings.dataDir}.`);
  console.log(`Sign in: ${studioLink(service, settings)}`);
  if (!settings.anthropic.apiKey) {
    console.log(
      `\nANTHROPIC_API_KEY is not set. To watch a whole run without it, try the demo: ${command} demo`,
    );
  }
  if (!findBrowser(settings.browserPath)) {
    console.log(
      `\nNo browser was found, so the render check will be skipped. For the fix: ${command} doctor`,
    );
  }

  await stopped;
  await service.close();
  return 0;
}
