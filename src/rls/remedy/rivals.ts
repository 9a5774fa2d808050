import type { Fault } from "../faults.ts";

/** Each fix is tried alone, so a second rewrite of one policy would undo the first. It becomes advice. */
export function withoutRivalFixes(faults: Fault[]): Fault[] {
  const firsts = new Map<string, string>();
  return faults.map((fault) => {
    const { fixTried, ...untried } = fault;
    if (!fixTried || !fault.fix.startsWith("alter policy")) {
      return fault;
    }
    const key = `${fault.object} ${fault.policy}`;
    firsts.set(key, firsts.get(key) ?? fault.fix);
    const advice = `Another fix rewrites the same policy. Apply that one and check again, or join its condition to this one's with AND:\n${fault.fix}`;
    return firsts.get(key) === fault.fix ? fault : { ...untried, fix: advice };
  });
}
