import { useQuery } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { useState } from "react";
import { api } from "../api.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { localTime, REFRESH_MS, type ViewProps } from "./view.ts";

const TONES = { info: "", warn: "warn", error: "bad" } as const;

export function LogsView({ projectId, env }: ViewProps) {
  const [search, setSearch] = useState("");
  const logs = useQuery({
    queryKey: ["logs", projectId, env],
    queryFn: () => api.backend(projectId, env).logs(),
    refetchInterval: REFRESH_MS,
  });
  return (
    <Loaded query={logs}>
      {(entries) =>
        entries.length === 0 ? (
          <Empty icon={ScrollText} title="Nothing was logged">
            <p className="muted">
              Refused requests, and what the app's functions and server print, appear here.
            </p>
          </Empty>
        ) : (
          <div className="stack">
            <input
              type="search"
              aria-label="Search logs"
              placeholder="Search logs"
              value={search}
              onChange={(event) => setSearch(event.target.value)}
            />
            {entries
              .map((entry, index) => ({ ...entry, id: entries.length - index }))
              .filter(({ level, source, message }) =>
                `${level} ${source} ${message}`.toLowerCase().includes(search.toLowerCase()),
              )
              .map(({ id, at, source, level, message }) => (
                <div key={id} className="log-entry">
                  <p className="row small">
                    <span className={`badge ${TONES[level]}`}>{level}</span> <strong>{source}</strong>
                    <span className="muted">{localTime(at)}</span>
                  </p>
                  <code>{message}</code>
                </div>
              ))}
          </div>
        )
      }
    </Loaded>
  );
}
