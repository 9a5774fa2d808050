import type { Project } from "../../projects/projects.ts";
import type { ProjectSecrets } from "../../projects/secrets.ts";
import { Journal, type JournalServices } from "../record/journal.ts";
import { outOfTime } from "../record/outcome.ts";
import type { RunRecord } from "../record/records.ts";
import { redactorFor } from "../record/redaction.ts";
import { RunTrace } from "../record/run-trace.ts";
import type { RunServices } from "../run-services.ts";
import type { Profile } from "../tools/catalog.ts";
import { Budget } from "./budget.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { Clock } from "./clock.ts";
import { Inbox } from "./inbox.ts";
import { Questions } from "./questions.ts";
import { RunController } from "./run-controller.ts";
import { Toolset, type ToolsetServices } from "./toolset.ts";

export type RunStart = {
  record: RunRecord;
  project: Project;
  profile: Profile;
  secrets: ProjectSecrets;
  /** Set for a run that goes on from another process. */
  checkpoint?: Checkpoint;
};

/** What a run has from its claim on, before it has a stage. */
export type RunParts = Omit<RunStart, "record"> & {
  controller: RunController;
  journal: Journal;
  trace: RunTrace;
  clock: Clock;
  budget: Budget;
  questions: Questions;
  inbox: Inbox;
  toolset: Toolset;
};

type Services = JournalServices & ToolsetServices & Pick<RunServices, "redact" | "telemetry" | "policy">;

export function createRunParts({ record, ...start }: RunStart, services: Services): RunParts {
  const { project, profile, secrets } = start;
  const { agent, limits } = record.spec;
  const { caps } = services.policy;
  const earlier = start.checkpoint?.state;
  const redact = redactorFor(secrets, services.redact);
  const trace = new RunTrace(record, services.telemetry, redact);
  const controller = new RunController(trace);
  const journal = new Journal(record, services, redact, (error) => controller.fail(error));

  // An external agent's time runs from the 202, queued or not.
  const spentMs = agent === "external" ? Date.now() - record.createdAt.getTime() : 0;
  const remainingMs = earlier?.remainingMs ?? limits.seconds * 1000 - spentMs;
  const budget = new Budget(journal, controller, caps.externalCallsPerTurn, trace);
  const clock = new Clock(remainingMs, () => controller.abort(outOfTime(record, budget.trouble)));
  const inbox = new Inbox(journal, earlier?.delivered);
  budget.externalCalls = earlier?.externalCalls ?? 0;
  const questions = new Questions({
    journal,
    clock,
    secrets,
    signal: controller.signal,
    maxQuestions: profile.questionsPerRun ?? caps.questionsPerRun,
    earlier: earlier?.answered,
  });
  const toolset = new Toolset({ record: journal.record, project, profile }, services);
  return { ...start, controller, journal, trace, clock, budget, questions, inbox, toolset };
}
