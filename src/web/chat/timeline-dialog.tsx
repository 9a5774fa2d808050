import { useQuery } from "@tanstack/react-query";
import { ChartGantt } from "lucide-react";
import { hasEnded, type Run, type TimelineSpan } from "../../api/client.ts";
import { api } from "../api.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Empty, Loaded } from "../ui/states.tsx";

const POLL_MS = 1000;
const MAX_ROWS = 500;

function Bars({ spans, root }: { spans: TimelineSpan[]; root: TimelineSpan }) {
  const lengthOf = (span: TimelineSpan) => span.milliseconds ?? Date.now() - span.startedAt;
  const share = (milliseconds: number) => `${(100 * milliseconds) / lengthOf(root)}%`;
  return (
    <ul className="plain timeline small">
      {spans.slice(0, MAX_ROWS).map((span) => (
        <li key={span.id}>
          <span className="one-line" style={{ paddingLeft: span.depth * 10 }}>
            {span.name.replace("execute_tool ", "")}{" "}
            {span.error && <span className="bad-text">{span.error}</span>}
          </span>
          <span>
            <span
              className={`bar ${span.error ? "bad" : "accent"}`}
              style={{ marginLeft: share(span.startedAt - root.startedAt), width: share(lengthOf(span)) }}
            />
          </span>
          <span className="muted">{Math.round(lengthOf(span))} ms</span>
        </li>
      ))}
    </ul>
  );
}

export function TimelineDialog({ run, onClose }: { run: Run; onClose(): void }) {
  const isOver = hasEnded(run.status);
  const query = useQuery({
    queryKey: ["timeline", run.id, isOver],
    queryFn: () => api.timeline(run.id),
    refetchInterval: !isOver && POLL_MS,
  });
  return (
    <Dialog title="Timeline" onClose={onClose}>
      <Loaded query={query}>
        {(spans) =>
          spans[0] ? (
            <Bars spans={spans} root={spans[0]} />
          ) : (
            <Empty icon={ChartGantt} title="Nothing was recorded" />
          )
        }
      </Loaded>
    </Dialog>
  );
}
