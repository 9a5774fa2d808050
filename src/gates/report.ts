import type { Step } from "../api/journeys.ts";

/** One thing wrong with an app. `message` gives the cause and the fix. */
export type Fault = {
  message: string;
  file?: string;
  line?: number;
  route?: string;
  /** The shortest steps that show it, from a fresh state. */
  steps?: Step[];
  /** What the backend answered. */
  reply?: string;
  /** Only a fault that may be waived has one. */
  id?: string;
  image?: Uint8Array;
};

export type GateResult = {
  gate: string;
  status: "passed" | "failed" | "skipped";
  faults: Fault[];
  /** Why it was skipped, or something worth knowing that is no fault. */
  note?: string;
  milliseconds: number;
  warnings?: Fault[];
  notReached?: string[];
  waived?: (Fault & { why: string })[];
  /** What was tried, in order. */
  pictures?: { caption: string; image: Uint8Array }[];
  /** The journeys that this change alters or removes. */
  journeys?: { file: string; change: "changed" | "removed" }[];
  /** It found no new fault, but couldn't do the main part of its work. */
  isIncomplete?: boolean;
  /** The service failed, and the app may be sound. */
  isNotJudged?: boolean;
};

export type GateReport = {
  passed: boolean;
  /** Every gate ran and passed, and nothing was waived. */
  verified: boolean;
  /** What was skipped, not reached or waived, in words. */
  unverified: string[];
  results: GateResult[];
};

type Judged = Pick<GateResult, "gate" | "status" | "note" | "notReached" | "isIncomplete"> & {
  waived?: { message: string; why: string }[];
};

export function verificationOf(results: Judged[]): Pick<GateReport, "verified" | "unverified"> {
  const unverified = results.flatMap(({ gate, status, note, notReached = [], waived = [] }) => [
    ...(status === "skipped" ? [`The ${gate} check was skipped. ${note}`] : []),
    ...waived.map(({ message, why }) => `Waived: ${message.split("\n")[0]} The agent's reason: ${why}`),
    ...notReached,
  ]);
  const isClean = ({ status, waived, isIncomplete }: Judged) =>
    status === "passed" && !waived && !isIncomplete;
  return { verified: results.length > 0 && results.every(isClean), unverified };
}
