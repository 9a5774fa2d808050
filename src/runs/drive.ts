import { RunAbort } from "../platform/errors.ts";
import { openAgentSession } from "./agent-session.ts";
import { taskMessage } from "./agents/briefing.ts";
import { loadImages } from "./attachments.ts";
import type { OpenRun } from "./open-run.ts";
import type { RunServices } from "./run-services.ts";
import { situationOf } from "./situation.ts";

/** Runs one of the service's own agents, and after each hand-off the next. Returns when one stops. */
export async function drive(
  agent: keyof RunServices["drivers"],
  run: OpenRun,
  { drivers, records, blobs, quotas }: Pick<RunServices, "drivers" | "records" | "blobs" | "quotas">,
): Promise<void> {
  const { journal, workspace, team, toolset, dispatcher, checkpoints, controller } = run;
  const driver = drivers[agent];
  if (!driver) {
    throw new RunAbort("model_error", "The service restarted without ANTHROPIC_API_KEY. Set it again.");
  }
  team.task = taskMessage(await situationOf(journal.record, workspace, records));
  const images = await loadImages(blobs, journal.record);

  let conversation: unknown[];
  do {
    conversation = team.conversation;
    const server = await toolset.mcpServer((name, input) => dispatcher.call(name, input));
    await driver({
      ...(await openAgentSession(server, run, quotas)),
      task: [team.task, ...team.handOffs].join("\n\n"),
      images,
      conversation,
      endTurn: async () => controller.signal.aborted || checkpoints.save(),
      isRelieved: () => team.conversation !== conversation,
    });
  } while (team.conversation !== conversation);
}
