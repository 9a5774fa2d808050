import { messageOf, Refusal } from "../platform/errors.ts";

/** Runs a call to another service under a time limit. Whatever goes wrong becomes a refusal that names it. */
export async function withDeadline<Result>(
  { what, seconds, signal }: { what: string; seconds: number; signal: AbortSignal },
  call: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const deadline = AbortSignal.timeout(seconds * 1000);
  try {
    return await call(AbortSignal.any([signal, deadline]));
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof Refusal) {
      throw error;
    }
    const cause = error instanceof TypeError && error.cause ? error.cause : error;
    const why = deadline.aborted
      ? `took longer than ${seconds} seconds`
      : `failed (${messageOf(cause).slice(0, 300)})`;
    throw new Refusal(`${what} ${why}. Try once more, or do without it.`);
  }
}
