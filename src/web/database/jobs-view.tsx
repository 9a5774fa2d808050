import { useQuery } from "@tanstack/react-query";
import { Clock } from "lucide-react";
import type { Job } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Empty, Loaded, Problem } from "../ui/states.tsx";
import { localTime, REFRESH_MS, type ViewProps } from "./view.ts";

function JobCard({ projectId, env, job }: Omit<ViewProps, "database"> & { job: Job }) {
  const { name, schedule, isActive, nextRunAt, runs } = job;
  const run = useAction(() => api.backend(projectId, env).runJob(name));
  const when = !isActive
    ? "Paused"
    : nextRunAt
      ? `Next: ${localTime(nextRunAt)}`
      : "In the preview it runs only when you press Run";
  return (
    <section className="card stack tight" aria-label={`Job ${name}`}>
      <div className="row">
        <h2 className="grow one-line">{name}</h2>
        <ActionButton action={run} className="button">
          Run
        </ActionButton>
      </div>
      <p className="muted small">
        <code>{schedule}</code> in UTC. {when}.
      </p>
      <Problem error={run.error} />
      {runs.slice(0, 5).map(({ at, status, message }) => (
        <p key={at} className="row small">
          <span className={`badge ${status === "failed" ? "bad" : "good"}`}>{status}</span>
          <span className="muted">{localTime(at)}</span>
          <span className="grow">{message}</span>
        </p>
      ))}
    </section>
  );
}

export function JobsView({ projectId, env }: ViewProps) {
  const jobs = useQuery({
    queryKey: ["jobs", projectId, env],
    queryFn: () => api.backend(projectId, env).jobs(),
    refetchInterval: REFRESH_MS,
  });
  return (
    <Loaded query={jobs}>
      {(list) =>
        list.length === 0 ? (
          <Empty icon={Clock} title="No jobs">
            <p className="muted">Ask for something that happens on a schedule, such as a daily reminder.</p>
          </Empty>
        ) : (
          <div className="stack">
            {list.map((job) => (
              <JobCard key={job.name} projectId={projectId} env={env} job={job} />
            ))}
          </div>
        )
      }
    </Loaded>
  );
}
