import { RequestError, RunAbort } from "../../platform/errors.ts";
import { taskMessage } from "../agents/briefing.ts";
import { builtinAgent } from "../agents/builtin.ts";
import type { Driver } from "../agents/driver.ts";
import { replayAgent } from "../agents/replay.ts";
import { situationOf } from "../briefing/situation.ts";
import { loadImages } from "../record/attachments.ts";
import type { RunServices } from "../run-services.ts";
import { openAgentSession } from "./agent-session.ts";
import type { OpenRun } from "./open-run.ts";

const QUESTION = /[?？؟]|^\s*(what|why|how|where|which|who|explain|describe|tell me)\b/i;

type Services = Pick<RunServices, "models" | "records" | "blobs" | "quotas">;

async function driverFor({ journal }: OpenRun, { models }: Services): Promise<Driver> {
  const { agent, model } = journal.record.spec;
  try {
    return agent === "replay" ? replayAgent : builtinAgent(await models.open(model ?? undefined));
  } catch (error) {
    throw error instanceof RequestError ? new RunAbort("model_error", error.message) : error;
  }
}

/** Runs one of the service's own agents, and after each hand-off the next. Gives its answer, if it ends with one. */
export async function drive(run: OpenRun, services: Services): Promise<string | undefined> {
  const { journal, project, workspace, team, toolset, dispatcher, checkpoints, controller, inbox } = run;
  const driver = await driverFor(run, services);
  team.task = taskMessage(await situationOf(journal.record, workspace, project.template, services.records));
  const images = await loadImages(services.blobs, journal.record);
  // A stage that was resumed may hold changes already.
  const untouched = run.checkpoint || workspace.draft ? undefined : workspace.stage.tree;
  const { prompt, mode } = journal.record.spec;
  const mayBeQuestion = mode === "plan" || QUESTION.test(prompt);

  let conversation: unknown[];
  let answer: string | undefined;
  do {
    conversation = team.conversation;
    const server = await toolset.mcpServer((name, input) => dispatcher.call(name, input));
    const heard = journal.record.progress.messages
      .slice(0, inbox.delivered)
      .map((text) => `The user added: ${text}`);
    answer = await driver({
      ...(await openAgentSession(server, run, dispatcher, services.quotas)),
      task: journal.redact([team.task, ...heard, ...team.handOffs].join("\n\n")),
      images,
      conversation,
      takeMessages: () => (team.conversation === conversation ? inbox.take() : []),
      taskKind: () => (mayBeQuestion && workspace.stage.tree === untouched ? "maybe_question" : "work"),
      endTurn: async () => controller.signal.aborted || checkpoints.save(),
      isRelieved: () => team.conversation !== conversation,
    });
  } while (team.conversation !== conversation);
  return answer;
}
