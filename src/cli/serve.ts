import { findBrowser } from "../browser/find-browser.ts";
import { hasModelSetUp } from "../models/models.ts";
import { readSettings, type Settings } from "../platform/settings.ts";
import { type Drainable, type Service, startService, startWorker } from "../server/service.ts";
import { readArguments } from "./arguments.ts";
import { prepareMachine } from "./set-up/prepare-machine.ts";
import { stopRequested } from "./stop-signal.ts";
import { commandPrefix, studioLink } from "./studio-link.ts";

/** SIGTERM gives runs time to end. At Ctrl-C someone is waiting, so they go back to the queue at once. */
async function runUntilStopped<Node extends Drainable & Pick<Service, "close">>(
  start: (env: NodeJS.ProcessEnv) => Promise<Node>,
  sayReady: (node: Node) => void,
): Promise<number> {
  // One stray failure must not end everyone's runs.
  process.on("unhandledRejection", (error) => console.error(error));
  await prepareMachine(readSettings(process.env));
  const stopped = stopRequested();
  const node = await start({ STAGEWRIGHT_LOG: "activity", ...process.env });
  sayReady(node);
  await node.drain((await stopped) === "SIGTERM" ? undefined : 0);
  await node.close();
  return 0;
}

function sayServiceReady(service: Service, settings: Settings): void {
  const command = commandPrefix(process.env);
  const where = settings.cluster ? "Postgres and the bucket" : settings.dataDir;
  console.log(`\nStagewright is ready at ${service.url}, with its data in ${where}.`);
  console.log(`Sign in: ${studioLink(service, settings)}`);
  if (!hasModelSetUp(settings)) {
    console.log(
      `\nNo model key, such as ANTHROPIC_API_KEY, is set. Enter one in the studio if you haven't, or with none try the demo: ${command} demo`,
    );
  }
  if (!findBrowser(settings.browserPath, settings.cacheDir)) {
    console.log(`\nNo browser was found, so runs will commit unverified. For the fix: ${command} doctor`);
  }
}

export function serveCommand(args: string[]): Promise<number> {
  readArguments(args, [], {});
  const settings = readSettings(process.env);
  console.log(
    "Starting Stagewright. The first start takes longer: it sets up the database and the template.",
  );
  return runUntilStopped(startService, (service) => sayServiceReady(service, settings));
}

export function workerCommand(args: string[]): Promise<number> {
  readArguments(args, [], {});
  return runUntilStopped(startWorker, ({ url }) =>
    console.log(`The worker is ready at ${url}, where other nodes reach it.`),
  );
}
