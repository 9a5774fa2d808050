import { RequestError } from "../platform/errors.ts";
import { FairSlots } from "../platform/processes/fair-slots.ts";

/** One more than an account can use, so that no account's checks hold up another's. */
export const SHADOWS = 3;
const MAX_WAITING = 64;

/** A project's check, or one of SQL that a caller sent. */
export type Lane = "project" | "direct";

type Share = { slots: FairSlots; direct: FairSlots; admitted: Record<Lane, number> };

/** Shares the gate's shadows between accounts. An account's direct checks get one, and so leave one to its projects. */
export class CheckQueue {
  readonly #shadows = new FairSlots(SHADOWS);
  readonly #shares = new Map<string, Share>();

  async run<Result>(
    account: string,
    lane: Lane,
    signal: AbortSignal | undefined,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const share = this.#shares.get(account) ?? {
      slots: new FairSlots(SHADOWS - 1),
      direct: new FairSlots(1),
      admitted: { project: 0, direct: 0 },
    };
    if (share.admitted[lane] > MAX_WAITING) {
      throw new RequestError(
        429,
        "busy",
        `${MAX_WAITING} of your SQL checks are already waiting. Try again shortly.`,
      );
    }
    this.#shares.set(account, share);
    share.admitted[lane] += 1;
    const taken: (() => void)[] = [];
    try {
      for (const slots of [...(lane === "direct" ? [share.direct] : []), share.slots, this.#shadows]) {
        taken.push(await slots.take(account, signal));
      }
      return await work();
    } finally {
      for (const free of taken.toReversed()) {
        free();
      }
      share.admitted[lane] -= 1;
      if (share.admitted.project + share.admitted.direct === 0) {
        this.#shares.delete(account);
      }
    }
  }
}
