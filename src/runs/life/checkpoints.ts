import pLimit from "p-limit";
import { blobKey, type Project, treeAt } from "../../projects/projects.ts";
import type { RunRecord } from "../record/records.ts";
import type { RunServices } from "../run-services.ts";
import type { Checkpoint } from "../session/checkpoint.ts";
import type { OpenRun } from "./open-run.ts";

export const CHECKPOINTS = "checkpoints";

export type CheckpointServices = Pick<RunServices, "blobs" | "cipher">;

type Sources = Omit<OpenRun, "dispatcher" | "checkpoints" | "ownDatabase">;

/** What is new since the step before. The first counts from the files at its base. */
type Step = {
  format: 1;
  state: Checkpoint["state"];
  /** As base64; `null` removes one. */
  files: [string, string | null][];
  keptMessages: number;
  addedMessages: unknown[];
};

function keyOf({ projectId, id }: RunRecord, ...name: string[]): string {
  return blobKey(projectId, CHECKPOINTS, id, ...name);
}

/** Nothing if the run has none, or if one of its steps can't be read. */
export async function loadCheckpoint(
  record: RunRecord,
  project: Project,
  { blobs, cipher }: CheckpointServices,
): Promise<Checkpoint | undefined> {
  let checkpoint: Checkpoint | undefined;
  for (const name of record.progress.checkpoints) {
    const text = cipher.open((await blobs.get(keyOf(record, name)))?.toString() ?? "", record.id);
    if (!text) {
      return undefined;
    }
    const { state, files, keptMessages, addedMessages }: Step = JSON.parse(text);
    const changes = files.map(([path, content]) => [
      path,
      content === null ? null : Buffer.from(content, "base64"),
    ]);
    checkpoint = {
      state,
      tree: (checkpoint?.tree ?? (await treeAt(project, state.base))).with(Object.fromEntries(changes)),
      conversation: [...(checkpoint?.conversation.slice(0, keptMessages) ?? []), ...addedMessages],
    };
  }
  return checkpoint;
}

export function removeCheckpoints(record: RunRecord, { blobs }: Pick<RunServices, "blobs">): Promise<void> {
  return blobs.removeAll(keyOf(record));
}

/** Saves a run step by step. Steps are encrypted, because a stage has passed no gate and may hold a secret. */
export class Checkpoints {
  readonly #run: Sources;
  readonly #services: CheckpointServices;
  readonly #oneAtATime = pLimit(1);
  #last: (Pick<Checkpoint, "tree" | "conversation"> & { messages: number }) | undefined;

  constructor(run: Sources, services: CheckpointServices) {
    const last = run.checkpoint;
    this.#run = run;
    this.#services = services;
    this.#last = last && { ...last, messages: last.conversation.length };
  }

  /** Says whether it was saved. If not, the run goes on, and would resume from an earlier turn. */
  async save(): Promise<boolean> {
    const { journal, workspace, team, budget, clock, questions, inbox, trace } = this.#run;
    const { base, turns, role } = journal.record.progress;
    const state = {
      base,
      turns,
      role,
      draft: workspace.draft,
      handOffs: [...team.handOffs],
      externalCalls: budget.externalCalls,
      remainingMs: clock.remainingMs,
      answered: questions.answered,
      delivered: inbox.delivered,
    };
    try {
      await this.#store({ tree: workspace.stage.tree, conversation: team.conversation, state });
      return true;
    } catch (error) {
      trace.logError("A checkpoint could not be saved", error);
      return false;
    }
  }

  #store({ tree, conversation, state }: Checkpoint): Promise<void> {
    const messages = conversation.length;
    return this.#oneAtATime(async () => {
      const { blobs, cipher } = this.#services;
      const { record } = this.#run.journal;
      const last = this.#last;
      const changes = tree.changesSince(last?.tree ?? (await treeAt(this.#run.project, state.base)));
      const keptMessages = last?.conversation === conversation ? last.messages : 0;
      const step: Step = {
        format: 1,
        state,
        files: changes.map(({ path }) => [path, tree.files.get(path)?.toString("base64") ?? null]),
        keptMessages,
        addedMessages: conversation.slice(keptMessages, messages),
      };
      const earlier = last ? record.progress.checkpoints : [];
      const name = `${record.attempt}-${earlier.length}`;
      await blobs.put(keyOf(record, name), Buffer.from(cipher.seal(JSON.stringify(step), record.id)));
      this.#last = { tree, conversation, messages };
      await this.#run.journal.update({ checkpoints: [...earlier, name] });
    });
  }

  async settled(): Promise<void> {
    await this.#oneAtATime(() => {});
  }
}
