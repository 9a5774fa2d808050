import { availableParallelism } from "node:os";
import bcrypt from "bcrypt";
import { FairSlots } from "../../platform/processes/fair-slots.ts";
import { AuthError, invalid, tooManyRequests } from "./auth-error.ts";
import type { AuthCall } from "./call.ts";

const MIN_LENGTH = 6;
const MAX_BYTES = 72;
const COST = { real: 10, scratch: 4 };

/** Hashing takes threads that files share, and a core that requests need. Apps get them in turn. */
const hashing = new FairSlots(Math.max(1, Math.min(2, availableParallelism() - 1)));

async function inTurn<Outcome>({ keys }: AuthCall, work: () => Promise<Outcome>): Promise<Outcome> {
  const free = await hashing.take(keys.anonKey);
  return work().finally(free);
}

const costOf = ({ isScratch }: AuthCall) => (isScratch ? COST.scratch : COST.real);

export function hashPassword(call: AuthCall, password: string): Promise<string> {
  if (Buffer.byteLength(password) > MAX_BYTES) {
    throw invalid(`Password cannot be longer than ${MAX_BYTES} characters`);
  }
  if (password.length < MIN_LENGTH) {
    throw new AuthError(422, "weak_password", `Password should be at least ${MIN_LENGTH} characters.`);
  }
  return inTurn(call, () => bcrypt.hash(password, costOf(call)));
}

/** With no hash it takes as long, so that the time doesn't tell who has an account. PHP's `$2y$` is `$2b$`. */
async function matches(call: AuthCall, password: string, hash: string | null | undefined): Promise<boolean> {
  return hash
    ? bcrypt.compare(password, hash.replace(/^\$2y\$/, "$2b$"))
    : bcrypt.hash(password, costOf(call)).then(() => false);
}

export function isSamePassword(call: AuthCall, password: string, hash: string | null): Promise<boolean> {
  return inTurn(call, () => matches(call, password, hash));
}

/** Wrong ones are counted in the same turn, so that guesses which come at once get no further. */
export function tryPassword(
  call: AuthCall,
  email: string,
  password: string,
  hash: string | null | undefined,
): Promise<boolean> {
  const { guard, caller } = call;
  return inTurn(call, async () => {
    if (
      (await guard.isSpent("wrongPasswordsOfAddress", email)) ||
      (await guard.isSpent("wrongPasswordsOfCaller", caller))
    ) {
      throw tooManyRequests();
    }
    const isRight = await matches(call, password, hash);
    if (!isRight) {
      await Promise.all([
        guard.take("wrongPasswordsOfAddress", email),
        guard.take("wrongPasswordsOfCaller", caller),
      ]);
    }
    return isRight;
  });
}
