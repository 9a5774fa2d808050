import type { LogEntry } from "../../api/backend.ts";
import { MISFIT_LOG } from "../../backend/scratch/failed-queries.ts";
import { marksIn } from "../../browser/agreements/agreement.ts";
import type { RequestProblem } from "../../browser/world.ts";

/** The queries of Edge Functions that can never work, unless the function's answer has shown that already. */
export function misfitsIn(logs: Omit<LogEntry, "at">[], known: RequestProblem[]): RequestProblem[] {
  return logs.flatMap(({ source, message }): RequestProblem[] => {
    const target = source.replace("function:", "");
    const reply = message.slice(MISFIT_LOG.length);
    const isKnown = known.some(({ verdict, call }) => verdict === "fault" && call?.target === target);
    // A name that was typed in is no mistake of the function's.
    return !message.startsWith(MISFIT_LOG) || isKnown || marksIn(reply).length > 0
      ? []
      : [
          {
            verdict: "fault",
            signature: `request of ${target} ${reply}`,
            message: `A query of the function "${target}" fails. The code and the schema disagree. Correct the code, or add a migration.`,
            reply,
            call: { target, methods: ["invoke"], columns: [] },
          },
        ];
  });
}
