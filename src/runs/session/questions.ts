import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import type { Answer, Approval, ChangePreview, Pending, Question } from "../../api/runs.ts";
import { Refusal, RequestError } from "../../platform/errors.ts";
import { untilAborted } from "../../platform/until-aborted.ts";
import type { ProjectSecrets } from "../../projects/secrets.ts";
import type { Journal } from "../record/journal.ts";
import { redactDeep } from "../record/redaction.ts";
import { stepOf } from "../tools/catalog.ts";
import type { User } from "../tools/tool.ts";
import type { Clock } from "./clock.ts";

const USABLE_SECRET = /^[^\0]{6,}$/;

/** What the user has said so far, which must hold when the run goes on elsewhere. */
export type Answered = { asked: number; answers: string[]; approved: string[] };

type Parts = {
  journal: Journal;
  clock: Clock;
  signal: AbortSignal;
  maxQuestions: number;
  secrets: ProjectSecrets;
  earlier?: Answered;
};
type Request = Omit<Question, "id" | "expiresAt"> | Omit<Approval, "id" | "expiresAt">;

export function nothingPending(): RequestError {
  const message =
    "The run isn't waiting for that id: it was answered or timed out. Read `pending` on the run.";
  return new RequestError(409, "not_pending", message);
}

/** Puts a run's questions and approvals to its user, one at a time, with the clock paused. */
export class Questions implements User {
  readonly #parts: Parts;
  readonly #oneAtATime = pLimit(1);
  readonly #approvedForRun: Set<string>;
  readonly #answers: string[];
  #asked: number;
  #open: { pending: Pending; close(answer?: Answer): Promise<void> } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#approvedForRun = new Set(parts.earlier?.approved);
    this.#answers = [...(parts.earlier?.answers ?? [])];
    this.#asked = parts.earlier?.asked ?? 0;
  }

  get answered(): Answered {
    return { asked: this.#asked, answers: [...this.#answers], approved: [...this.#approvedForRun] };
  }

  get words(): string {
    const { spec, progress } = this.#parts.journal.record;
    return [spec.prompt, ...this.#answers, ...progress.messages].join("\n");
  }

  async ask(question: string, choices?: string[]): Promise<string | undefined> {
    this.#countQuestion();
    const text = (await this.#waitFor({ kind: "question", question, choices }))?.text;
    const { journal } = this.#parts;
    this.#answers.push(text ?? "");
    if (text !== undefined) {
      await journal.update({
        answers: [...journal.record.progress.answers, `Asked "${question}", they answered: ${text}`],
      });
    }
    return text;
  }

  async askUnseen(
    question: string,
    names: string[],
    keep: (name: string, value: string) => Promise<unknown>,
  ): Promise<string[]> {
    this.#countQuestion();
    for (const [index, secret] of names.entries()) {
      const which = names.length > 1 ? ` (${secret}, ${index + 1} of ${names.length})` : "";
      const answer = await this.#waitFor({ kind: "question", question: question + which, secret });
      // Whoever let one time out is not there for the rest.
      if (answer?.text === undefined) {
        return names.slice(index);
      }
      await keep(secret, answer.text.trim());
    }
    return [];
  }

  async askSecret(question: string, name: string): Promise<boolean> {
    const missing = await this.askUnseen(question, [name], (_, value) =>
      this.#parts.secrets.set(name, value),
    );
    return missing.length === 0;
  }

  async review(tool: string, input: unknown, preview: ChangePreview): Promise<boolean> {
    return (await this.#decision(tool, input, preview)) !== undefined;
  }

  async approve(tool: string, input: unknown, preview: ChangePreview): Promise<void> {
    const key = preview.scope && `${tool}\0${preview.scope}`;
    if (key && this.#approvedForRun.has(key)) {
      return;
    }
    const { approveAll } = await this.#approval(tool, input, preview);
    if (key && approveAll) {
      this.#approvedForRun.add(key);
    }
  }

  async approveOnce(tool: string, input: unknown, preview: { path: string }): Promise<void> {
    if (!this.#approvedForRun.has(preview.path)) {
      await this.#approval(tool, input, preview);
      this.#approvedForRun.add(preview.path);
    }
  }

  #countQuestion(): void {
    if (this.#asked >= this.#parts.maxQuestions) {
      throw new Refusal(
        "No more questions can be asked. Pick a sensible default, and say which in your summary.",
      );
    }
    this.#asked += 1;
  }

  async #approval(tool: string, input: unknown, preview: ChangePreview): Promise<Answer> {
    const answer = await this.#decision(tool, input, preview);
    if (!answer) {
      throw new Refusal("No approval came in time, so this call was not run. Ask again or do without it.", {
        outcome: "timed_out",
      });
    }
    return answer;
  }

  async #decision(tool: string, input: unknown, preview: ChangePreview): Promise<Answer | undefined> {
    const step = stepOf(tool, redactDeep(input, this.#parts.journal.redact), preview.diff);
    const answer = await this.#waitFor({ kind: "approval", tool, input, step, ...preview });
    if (answer && !answer.approve) {
      const why = answer.text ? ` They said: ${answer.text}` : " Try another way, or leave it out.";
      throw new Refusal(`The user rejected this call, so it was not run.${why}`, { outcome: "rejected" });
    }
    return answer;
  }

  async answer(answer: Answer, author?: string): Promise<void> {
    const open = this.#open;
    if (open?.pending.id !== answer.id) {
      throw nothingPending();
    }
    if (answer.skip) {
      return open.close();
    }
    if (open.pending.kind === "question" && !answer.text?.trim()) {
      throw new RequestError(400, "invalid_answer", "A question takes its answer in `text`.");
    }
    if (
      open.pending.kind === "question" &&
      open.pending.secret &&
      !USABLE_SECRET.test(answer.text?.trim() ?? "")
    ) {
      throw new RequestError(
        400,
        "invalid_answer",
        "A secret needs at least 6 characters and no NUL, or it can't be masked.",
      );
    }
    if (open.pending.kind === "approval" && answer.approve === undefined) {
      throw new RequestError(400, "invalid_answer", "An approval takes `approve`: true or false.");
    }
    if (author) {
      void this.#parts.journal.emit({ type: "answered", id: answer.id, author });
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
        await journal.setStatus("running", { pending: null });
        answered.resolve(answer);
      };
      const timeout = setTimeout(close, waitMs);

      this.#open = { pending, close };
      void journal.setStatus("waiting", { pending });
      void journal.emit(
        pending.kind === "question" ? { type: "question", ...pending } : { type: "approval", ...pending },
      );
      try {
        return await clock.pausedDuring(() => untilAborted(answered.promise, signal));
      } finally {
        this.#open = undefined;
        clearTimeout(timeout);
      }
    });
  }
}
