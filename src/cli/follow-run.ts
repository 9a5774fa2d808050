import { ApiError, type Pending, type Run, type StagewrightClient } from "../api/client.ts";
import { inDollars } from "../api/dollars.ts";
import { messageOf } from "../platform/errors.ts";
import { withConnection } from "./connection.ts";
import { printable, progressPrinter } from "./progress.ts";
import { Prompter } from "./prompter.ts";
import { stopRequested } from "./stop-signal.ts";
import { commandPrefix, studioLink } from "./studio-link.ts";

async function watch(client: StagewrightClient, runId: string): Promise<Run> {
  const print = progressPrinter();
  const prompter = new Prompter();
  const putToUser = async (pending: Pending) => client.answer(runId, await prompter.ask(pending));
  for await (const event of client.events(runId)) {
    print(event);
    if (event.type === "question" || event.type === "approval") {
      // Not awaited: the run goes on if the wait times out or the answer comes from the studio.
      putToUser(event).catch((error) =>
        console.error(
          error instanceof ApiError && error.status === 409 ? "That came too late." : messageOf(error),
        ),
      );
    }
  }
  prompter.close();
  return client.run(runId);
}

function outcomeLines(run: Run): string[] {
  const label = run.agent === "replay" ? "Replay: " : "";
  return [
    run.plan ?? run.summary,
    `${label}${run.message}`,
    run.cost !== null && `Cost: about ${inDollars(run.cost)}`,
    run.previewUrl && `Preview: ${run.previewUrl}`,
    run.draft && `To continue: ${commandPrefix(process.env)} continue ${run.id}`,
  ].filter((line): line is string => Boolean(line));
}

/** Starts a run, shows it to its end and gives the exit code. Ctrl-C cancels the run. */
export function followRun(
  asJson: boolean | undefined,
  start: (client: StagewrightClient) => Promise<Run>,
): Promise<number> {
  return withConnection(async (connection) => {
    const { client } = connection;
    const stopped = stopRequested();
    const { id, projectId } = await start(client);
    const watching = watch(client, id);
    const isCancelled = await Promise.race([watching.then(() => false), stopped.then(() => true)]);
    if (isCancelled) {
      await client.cancel(id);
    }
    const run = await watching;

    if (asJson) {
      console.log(JSON.stringify(run, null, 2));
    } else {
      console.log(`\n${printable(outcomeLines(run).join("\n"))}`);
      console.log(`Studio: ${studioLink(connection, connection.settings, projectId)}`);
      if (connection.isOwn && run.previewUrl && process.stdout.isTTY) {
        console.log("\nServing the preview. Press Ctrl-C to stop.");
        await stopped;
      } else if (connection.isOwn) {
        console.log(`These links work while the service runs: ${commandPrefix(process.env)} serve`);
      }
    }
    return run.status === "succeeded" ? 0 : 1;
  });
}
