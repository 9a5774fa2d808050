import { ChartGantt, Check, Minus, X } from "lucide-react";
import { useState } from "react";
import type { Run } from "../../api/client.ts";
import { inDollars } from "../../api/dollars.ts";
import { ModelButton } from "../model/model-dialog.tsx";
import { placeOf } from "../ui/wording.ts";
import { TimelineDialog } from "./timeline-dialog.tsx";
import { Tried } from "./tried.tsx";

const GATE_LOOKS = { passed: [Check, "good"], failed: [X, "bad"], skipped: [Minus, "warn"] } as const;
const AGENTS = { replay: "Replay of a model-written recording", external: "Your own agent" };

function Gates({ gates }: Pick<Run, "gates">) {
  return (
    <>
      <ul className="row wrap plain" aria-label="Gates">
        {gates.map(({ gate, status }) => {
          const [Icon, tone] = GATE_LOOKS[status];
          return (
            <li key={gate} className={`badge ${tone}`}>
              <Icon role="img" aria-label={status} /> {gate}
            </li>
          );
        })}
      </ul>
      {gates.map(
        ({ gate, faults: [first] }) =>
          first && (
            <p key={gate} className="muted small">
              <strong>{gate}:</strong> {placeOf(first)} {first.message}
            </p>
          ),
      )}
    </>
  );
}

/** What lies behind a run's one line: the pictures, the gates and the figures. */
export function RunDetails({ run }: { run: Run }) {
  const [showsTimeline, setShowsTimeline] = useState(false);
  const tokens = Object.values(run.usage).reduce((total, count) => total + count, 0);
  return (
    <div className="run-details stack">
      <Tried run={run} />
      {run.gates.length > 0 && <Gates gates={run.gates} />}
      {run.commit && <p className="small muted">{run.message}</p>}
      <p className="muted small figures">
        <span>{run.agent === "builtin" ? run.model : AGENTS[run.agent]}</span>
        <span>
          {run.turns} of {run.limits.turns} turns
        </span>
        {tokens > 0 && <span>{tokens.toLocaleString("en")} tokens</span>}
        {run.cost !== null && <span>About {inDollars(run.cost)}</span>}
        {run.cost === null && tokens > 0 && (
          <ModelButton className="link">Enter this model's price</ModelButton>
        )}
      </p>
      <button type="button" className="button start" onClick={() => setShowsTimeline(true)}>
        <ChartGantt aria-hidden /> Show the timeline
      </button>
      {showsTimeline && <TimelineDialog run={run} onClose={() => setShowsTimeline(false)} />}
    </div>
  );
}
