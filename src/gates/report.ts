import type { Coverage, Gap, Verification } from "../api/gaps.ts";
import type { Step } from "../api/journeys.ts";
import type { GateFault, TriedAs } from "../api/runs.ts";
import type { AppMap } from "./map/app-map.ts";

/** One thing wrong with an app. `message` gives the cause and the fix. */
export type Fault = {
  message: string;
  kind?: GateFault["kind"];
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
  gaps: Gap[];
  /** Those that head has too, which don't fail the change. */
  oldFaults?: Fault[];
  waived?: (Fault & { why: string })[];
  /** What was tried, in order. */
  pictures?: { caption: string; image: Uint8Array }[];
  /** The journeys that this change alters or removes. */
  journeys?: { file: string; change: "changed" | "removed" }[];
  coverage?: Coverage;
  /** The forms and controls that this check used. */
  thingsTried?: number;
  triedAs?: TriedAs[];
  /** Those that `coverage` counts. */
  pages?: { route: string; ran: boolean }[];
};

export type GateReport = Verification & {
  passed: boolean;
  results: GateResult[];
  /** These two are missing if the app wasn't opened. */
  coverage?: Coverage;
  map?: AppMap;
};

/** Whether only the service's own trouble failed the check, so that the same tree may pass next time. */
export function wasNotJudged({ passed, results }: GateReport): boolean {
  const failed = results.filter(({ status }) => status === "failed");
  return !passed && failed.every(({ gaps }) => gaps.some(({ kind }) => kind === "not_judged"));
}
