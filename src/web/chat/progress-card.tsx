import {
  ChartGantt,
  Check,
  CircleAlert,
  CircleCheck,
  CircleStop,
  Database,
  Minus,
  Play,
  Square,
  X,
} from "lucide-react";
import { useState } from "react";
import { hasEnded, type Run } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { minutesAndSeconds, useNow } from "../ui/time.ts";
import { TimelineDialog } from "./timeline-dialog.tsx";
import { Tried } from "./tried.tsx";

const HEADLINES = {
  queued: [<Spinner key="icon" />, "Queued"],
  running: [<Spinner key="icon" />, "Working"],
  waiting: [<Spinner key="icon" />, "Waiting for you"],
  succeeded: [<CircleCheck key="icon" className="good-text" aria-hidden />, "Done"],
  failed: [<CircleAlert key="icon" className="bad-text" aria-hidden />, "Not finished"],
  cancelled: [<CircleStop key="icon" className="muted" aria-hidden />, "Stopped"],
} as const;

const GATE_LOOKS = { passed: [Check, "good"], failed: [X, "bad"], skipped: [Minus, "warn"] } as const;

const MIGRATION_STATES = {
  applied: "no leak, applied",
  pending: "waits for your review",
  saved: "saved for you to run",
};

function Gates({ gates }: Pick<Run, "gates">) {
  const remarks = gates.flatMap(({ gate, faults }) => {
    const first = faults[0];
    const place = [first?.file, first?.line].filter(Boolean).join(":");
    return first ? [{ gate, text: `${place} ${first.message}` }] : [];
  });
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
      {remarks.map(({ gate, text }) => (
        <p key={gate} className="muted small">
          <strong>{gate}:</strong> {text}
        </p>
      ))}
    </>
  );
}

export function ProgressCard({ run, isLatest }: { run: Run; isLatest: boolean }) {
  const isActive = !hasEnded(run.status);
  const [showsTimeline, setShowsTimeline] = useState(false);
  const now = useNow(isActive);
  const stop = useAction(() => api.cancel(run.id));
  const resume = useAction(() => api.continue(run.id, run.agent === "external" ? { agent: "builtin" } : {}));
  const elapsed = run.startedAt
    ? (run.endedAt ? Date.parse(run.endedAt) : now) - Date.parse(run.startedAt)
    : 0;
  const tokens = Object.values(run.usage).reduce((total, count) => total + count, 0);

  return (
    <section className="card progress stack" aria-label="Progress">
      <div className="row">
        <strong className="row grow" role="status">
          {HEADLINES[run.status]}
          {isActive && run.role && <span className="badge accent">{run.role}</span>}
        </strong>
        <IconButton icon={ChartGantt} label="Show the timeline" onClick={() => setShowsTimeline(true)} />
        {isActive && (
          <ActionButton action={stop} className="button">
            <Square aria-hidden /> Stop
          </ActionButton>
        )}
        {isLatest && !isActive && run.status !== "succeeded" && (
          <ActionButton action={resume}>
            <Play aria-hidden /> Continue
          </ActionButton>
        )}
      </div>
      {run.message && <p className="small">{run.message}</p>}
      {run.gates.length > 0 && <Gates gates={run.gates} />}
      <Tried run={run} />
      {run.migrations.map(({ path, name, status, openings }) => (
        <p key={path} className="row wrap small">
          <Database className="muted" aria-hidden /> {name}
          <span className={`badge ${status === "applied" ? "good" : "warn"}`}>
            {MIGRATION_STATES[status]}
          </span>
          {Object.entries(openings).map(([object, open]) => (
            <span key={object} className="badge warn">
              {object}: {open.join(", ")}
            </span>
          ))}
        </p>
      ))}
      <p className="muted small figures">
        <span>
          {run.turns} of {run.limits.turns} turns
        </span>
        <span>{minutesAndSeconds(elapsed)}</span>
        {run.agent === "builtin" && <span>{tokens.toLocaleString("en")} tokens</span>}
        {run.agent !== "builtin" && (
          <span>{run.agent === "replay" ? "Replay of a model-written recording" : "External agent"}</span>
        )}
      </p>
      {showsTimeline && <TimelineDialog run={run} onClose={() => setShowsTimeline(false)} />}
      <Problem error={stop.error ?? resume.error} />
    </section>
  );
}
