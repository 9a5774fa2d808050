// What a check left out, and what that means for "verified". The studio imports this too, so it has no schemas.

/** For each kind of gap, whether a commit that has one may still be called verified. */
const MAY_BE_VERIFIED = {
  /** A gate didn't run. */
  skipped: false,
  /** The agent let a fault stand. */
  waived: false,
  /** The service failed during a gate, and the app may be sound. */
  not_judged: false,
  /** A gate ran, but couldn't do the main part of its work. */
  incomplete: false,
  /** A page, a data call or code that the change touched never ran. */
  not_run: false,
  /** The app no longer does something, and the agent says that the user asked for that. */
  asked_for: true,
  /** A gate did its work, apart from this page, control or call. */
  not_reached: true,
};

export type GapKind = keyof typeof MAY_BE_VERIFIED;
export type Gap = { kind: GapKind; message: string };
export type Verification = { gaps: Gap[]; verified: boolean; unverified: string[] };

/** How many of the app's pages and data calls ran in a check. */
export type Coverage = Record<"pages" | "dataCalls", { ran: number; total: number }>;

export const GAP_KINDS = Object.keys(MAY_BE_VERIFIED) as GapKind[];

export function gapsOf(kind: GapKind, messages: Iterable<string>): Gap[] {
  return [...new Set(messages)].map((message) => ({ kind, message }));
}

export function messagesOf(gaps: Gap[], kind: GapKind): string[] {
  return gaps.filter((gap) => gap.kind === kind).map(({ message }) => message);
}

export function preventsVerified({ kind }: Gap): boolean {
  return !MAY_BE_VERIFIED[kind];
}

/** The one place that decides whether a checked tree is verified. */
export function verificationOf(gates: { status: string; gaps: Gap[] }[]): Verification {
  const gaps = gates.flatMap((gate) => gate.gaps);
  const hasPassed = gates.length > 0 && gates.every(({ status }) => status !== "failed");
  return {
    gaps,
    verified: hasPassed && !gaps.some(preventsVerified),
    unverified: gaps.map(({ message }) => message),
  };
}
