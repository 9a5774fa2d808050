import { setTimeout as sleep } from "node:timers/promises";
import { causeOf, explained, kindOf } from "../../models/faults.ts";
import {
  type Ending,
  type Model,
  type ModelEvent,
  ModelFault,
  type ModelRequest,
} from "../../models/model.ts";
import { RunAbort } from "../../platform/errors.ts";
import { hasImages, withoutImages } from "./conversation.ts";
import type { AgentSession, ModelCallOutcome } from "./driver.ts";
import { StreamedReply } from "./streamed-reply.ts";

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 15_000;
const LONGEST_RETRY_AFTER_MS = 86_400_000;
const MAX_OTHER_RETRIES = 3;
const SLOW_MS = 30_000;
const SILENT_MS = 120_000;
/** Ollama sends nothing while it loads, reads the prompt or writes a call, nor does a model that thinks with no summaries. */
const LONG_SILENT_MS = 1_200_000;

const STOPPED_ANSWERING = "The model had stopped answering. Try again later, or choose another model.";
const TOO_SLOW =
  "The model is slow on this machine. Raise its time in the studio's model settings, or choose a smaller one.";

type End = Extract<ModelEvent, { type: "end" }>;

/** `broken`: the stream failed after some of its calls had started. */
export type Answer = { reply: StreamedReply; ending: Ending | "broken"; explanation?: string };

function delayAfter({ headers, body }: ModelFault, attempt: number): number {
  // Google gives its delay in the body.
  const asked = Number(headers.get("retry-after") ?? /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000;
  const backoff = Math.min(FIRST_DELAY_MS * 2 ** attempt, LONGEST_DELAY_MS) * (1 - Math.random() / 4);
  return asked > 0 ? Math.min(asked, LONGEST_RETRY_AFTER_MS) : backoff;
}

/** Asks one model for replies, and deals with all that can go wrong on the way. */
export class ModelCaller {
  readonly #model: Model;
  readonly #session: AgentSession;
  #seesImages = true;
  #isPlain = false;
  /** The text that the user has seen since the last call, from a try that failed too. */
  #shown = "";

  constructor(model: Model, session: AgentSession) {
    this.#model = model;
    this.#session = session;
  }

  /** A busy provider is asked again for as long as the run lasts, and one with a passing fault a few times. */
  async ask(request: ModelRequest): Promise<Answer> {
    const session = this.#session;
    let lastNotice = "";
    for (let attempt = 0, passing = 0; ; attempt += 1) {
      const reply = new StreamedReply(session);
      const messages = this.#seesImages ? request.messages : withoutImages(request.messages);
      const end = await this.#stream({ ...request, messages, isPlain: this.#isPlain }, reply);
      session.signal.throwIfAborted();
      reply.close(end instanceof ModelFault ? undefined : end.ending);
      if (reply.hasCalls) {
        this.#shown = "";
      }
      if (!(end instanceof ModelFault)) {
        session.setTrouble(undefined);
        return { ...end, reply };
      }
      if (reply.hasCalls) {
        session.report({
          type: "notice",
          text: "The model's reply broke off. What it had finished is kept.",
        });
        return { reply, ending: "broken" };
      }
      const kind = kindOf(end, { hasImages: hasImages(messages), isPlain: this.#isPlain });
      passing += kind === "passing" ? 1 : 0;
      if (kind === "context_full") {
        return { reply, ending: "context_full" };
      }
      if (kind === "only_plain") {
        this.#isPlain = true;
        continue;
      }
      if (kind === "no_vision") {
        this.#seesImages = false;
        session.report({
          type: "notice",
          text: "This model can't see pictures, so it goes on without them.",
        });
        continue;
      }
      const trouble = explained(end, kind, this.#model);
      if (kind === "fatal" || kind === "out_of_credit" || passing > MAX_OTHER_RETRIES) {
        throw new RunAbort("model_error", trouble);
      }
      const delay = delayAfter(end, attempt);
      const state = kind === "busy" ? "The model's provider is busy or has limited this key." : causeOf(end);
      session.setTrouble(kind === "busy" ? `${state} ${trouble}` : trouble);
      const notice = `${state} Trying again${delay > LONGEST_DELAY_MS ? ` in ${Math.ceil(delay / 1000)} s` : ""}.`;
      if (state !== lastNotice) {
        session.report({ type: "notice", text: notice });
        lastNotice = state;
      }
      await sleep(delay, undefined, { signal: session.signal });
    }
  }

  async #stream(request: ModelRequest, reply: StreamedReply): Promise<End | ModelFault> {
    const session = this.#session;
    const endCall = session.beginModelCall(this.#model);
    const silence = new AbortController();
    const silentMs = this.#model.isOwnServer || this.#isPlain ? LONG_SILENT_MS : SILENT_MS;
    const slow = setTimeout(() => {
      // Once is enough, and a timer that has been cleared can't be refreshed.
      clearTimeout(slow);
      session.setTrouble(this.#model.isOwnServer ? TOO_SLOW : STOPPED_ANSWERING);
      session.report({
        type: "notice",
        text: `The model has sent nothing for ${SLOW_MS / 1000} s. Still waiting.`,
      });
    }, SLOW_MS);
    const silent = setTimeout(() => silence.abort(), silentMs);
    const onBytes = () => {
      slow.refresh();
      silent.refresh();
    };
    const signal = AbortSignal.any([session.signal, silence.signal]);
    // Kept as it arrives, because a stream that breaks off is billed too.
    let spent: Pick<ModelCallOutcome, "usage" | "cost"> = {};
    let end: End | ModelFault = new ModelFault("its reply ended early");
    try {
      for await (const event of this.#model.stream(request, { signal, onBytes })) {
        if (event.type === "usage") {
          spent = { usage: event.usage, cost: event.cost };
        } else if (event.type === "end") {
          end = event;
        } else {
          reply.add(event);
          if (event.type === "text" || event.type === "note") {
            this.#show(reply.said);
          }
        }
      }
    } catch (error) {
      end = end instanceof ModelFault && error instanceof ModelFault ? error : end;
    }
    clearTimeout(slow);
    clearTimeout(silent);
    if (!(end instanceof ModelFault)) {
      endCall({ ...spent, stopReason: end.reason });
      return end;
    }
    endCall({
      ...spent,
      errorType: String(end.status ?? (session.signal.aborted ? "cancelled" : "stream_failed")),
    });
    return silence.signal.aborted ? new ModelFault(`it sent nothing for ${silentMs / 1000} s`) : end;
  }

  /** A second try mostly begins as the first did, and that part isn't shown twice. */
  #show(words: string): void {
    if (!this.#shown.startsWith(words)) {
      this.#session.say(words.startsWith(this.#shown) ? words.slice(this.#shown.length) : `\n\n${words}`);
      this.#shown = words;
    }
  }
}
