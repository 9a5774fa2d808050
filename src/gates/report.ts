/** One thing wrong with an app. `message` gives the cause and the fix. */
export type Fault = { message: string; file?: string; line?: number; route?: string };

export type GateResult = {
  gate: string;
  status: "passed" | "failed" | "skipped";
  faults: Fault[];
  /** Why it was skipped, or something worth knowing that is no fault. */
  note?: string;
  milliseconds: number;
};

export type GateReport = {
  passed: boolean;
  results: GateResult[];
};
