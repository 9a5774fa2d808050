import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import type { Answer, Approval, ChangePreview, Pending, Question } from "../api/runs.ts";
import { Refusal, RequestError } from "../errors.ts";
import type { Clock } from "./clock.ts";
import type { Journal } from "./journal.ts";
import { untilAborted } from "./until-aborted.ts";

type Parts = { journal: Journal; clock: Clock; signal: AbortSignal; maxQuestions: number };
type Request = Omit<Question, "id" | "expiresAt"> | Omit<Approval, "id" | "expiresAt">;

export function nothingPending(): RequestError {
  const message =
    "The run isn't waiting for that id: it was answered or timed out. Read `pending` on the run.";
  return new RequestError(409, "not_pending", message);
}

/** Puts a run's questions and approvals to its user, one at a time, with the clock paused. */
export class Questions {
  readonly #parts: Parts;
  readonly #oneAtATime = pLimit(1);
  #asked = 0;
  #open: { pending: Pending; close(answer?: Answer): Promise<void> } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async ask(question: string, choices?: string[]): Promise<string | undefined> {
    if (this.#asked >= this.#parts.maxQuestions) {
      throw new Refusal(
        "No more questions can be asked. Pick a sensible default, and say which in your summary.",
      );
    }
    this.#asked += 1;
    return (await this.#waitFor({ kind: "question", question, choices }))?.text;
  }

  /** Returns if the user approves the call, and refuses it otherwise. */
  async approve(tool: string, input: unknown, preview: ChangePreview): Promise<void> {
    const answer = await this.#waitFor({ kind: "approval", tool, input, ...preview });
    if (!answer) {
      throw new Refusal("No approval came in time, so this call was not run. Ask again or do without it.");
    }
    if (!answer.approve) {
      const why = answer.text ? ` They said: ${answer.text}` : " Try another way, or leave it out.";
      throw new Refusal(`The user rejected this call, so it was not run.${why}`);
    }
  }

  async answer(answer: Answer): Promise<void> {
    const open = this.#open;
    if (open?.pending.id !== answer.id) {
      throw nothingPending();
    }
    if (open.pending.kind === "question" && !answer.text?.trim()) {
      throw new RequestError(400, "invalid_answer", "A question takes its answer in `text`.");
    }
    if (open.pending.kind === "approval" && answer.approve === undefined) {
      throw new RequestError(400, "invalid_answer", "An approval takes `approve`: true or false.");
    }
    await open.close(answer);
  }

  #waitFor(request: Request): Promise<Answer | undefined> {
    return this.#oneAtATime(async () => {
      const { journal, clock, signal } = this.#parts;
      signal.throwIfAborted();
      const waitMs = journal.record.spec.limits.answerSeconds * 1000;
      const pending = {
        ...request,
        id: randomUUID(),
        expiresAt: new Date(Date.now() + waitMs).toISOString(),
      };
      const answered = Promise.withResolvers<Answer | undefined>();
      const close = async (answer?: Answer) => {
        this.#open = undefined;
        clearTimeout(timeout);
        clock.start();
        await journal.setStatus("running", { pending: null });
        answered.resolve(answer);
      };
      const timeout = setTimeout(close, waitMs);

      clock.pause();
      this.#open = { pending, close };
      void journal.setStatus("waiting", { pending });
      void journal.emit(
        pending.kind === "question" ? { type: "question", ...pending } : { type: "approval", ...pending },
      );
      try {
        return await untilAborted(answered.promise, signal);
      } finally {
        this.#open = undefined;
        clearTimeout(timeout);
      }
    });
  }
}
