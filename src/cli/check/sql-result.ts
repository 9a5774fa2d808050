import { gapsOf } from "../../api/gaps.ts";
import type { Checks } from "../../backend/checks.ts";
import type { Fault, GateResult } from "../../gates/report.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Finding, SqlFile } from "../../rls/index.ts";

const faultOf = ({ object, message, fix, file }: Finding): Fault => ({
  file,
  message: `${object}: ${message} Fix: ${fix}`,
});

/** The RLS gate's verdict, in the form of the others'. In a run it judges each migration as it is written. */
export async function sqlResult(
  checks: Checks,
  history: SqlFile[],
  before: SqlFile[] | undefined,
  signal: AbortSignal,
): Promise<GateResult> {
  const started = performance.now();
  const result = (faults: Fault[], more: Partial<GateResult>): GateResult => ({
    ...{ gate: "sql", status: faults.length > 0 ? "failed" : "passed", faults, gaps: [] },
    milliseconds: Math.round(performance.now() - started),
    ...more,
  });
  if (history.length === 0 || JSON.stringify(history) === JSON.stringify(before)) {
    return result([], {
      note: history.length === 0 ? "The app has no migrations." : "The change leaves the migrations alone.",
    });
  }
  try {
    const { findings } = await checks.endState(history, signal);
    const old = before ? (await checks.endState(before, signal)).findings : [];
    const {
      unproven = [],
      errors = [],
      others = [],
    } = Object.groupBy(
      findings.filter(
        (one) =>
          one.code === "unproven" ||
          !old.some(
            ({ code, object, policy }) => code === one.code && object === one.object && policy === one.policy,
          ),
      ),
      ({ code, severity }) =>
        code === "unproven" && severity !== "warning"
          ? "unproven"
          : severity === "error"
            ? "errors"
            : "others",
    );
    const gaps = gapsOf(
      "incomplete",
      unproven.map(({ object, message }) => `${object}: ${message}`),
    );
    return result(errors.map(faultOf), { gaps, warnings: others.map(faultOf) });
  } catch (error) {
    signal.throwIfAborted();
    const note = messageOf(error);
    return result([], {
      status: "skipped",
      note,
      gaps: gapsOf("skipped", [`The sql check was skipped. ${note}`]),
    });
  }
}
