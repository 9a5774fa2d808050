import { useQuery } from "@tanstack/react-query";
import { api } from "../api.ts";
import { Loaded, Problem } from "../ui/states.tsx";
import { Fold, Group } from "./group.tsx";

const POLL_MS = 3000;

export function Capabilities() {
  const query = useQuery({
    queryKey: ["capabilities"],
    queryFn: () => api.capabilities(),
    refetchInterval: POLL_MS,
  });
  return (
    <Loaded query={query}>
      {({ servers, stats }) => (
        <>
          <Group
            title="MCP servers"
            whenEmpty="Set STAGEWRIGHT_MCP_CONFIG to give runs the tools of other servers."
          >
            {servers.map(({ name, status, error, restarts, tools }) => (
              <Fold
                key={name}
                name={name}
                note={`${status} · ${tools.length} tools${restarts > 0 ? ` · ${restarts} restarts` : ""}`}
                startsOpen={Boolean(error)}
              >
                <Problem error={error} />
                {tools.map((tool) => (
                  <p key={tool.name} className="small one-line">
                    <code>{tool.name}</code> <span className="muted">{tool.description}</span>
                  </p>
                ))}
              </Fold>
            ))}
          </Group>
          {stats.length > 0 && (
            <section className="stack">
              <h2>Calls since the service started</h2>
              <table>
                <thead>
                  <tr>
                    {["Capability", "Calls", "Failures", "Mean time"].map((heading) => (
                      <th key={heading} scope="col">
                        {heading}
                      </th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {stats.map(({ name, calls, failures, meanMilliseconds }) => (
                    <tr key={name}>
                      <th scope="row">
                        <code>{name}</code>
                      </th>
                      <td>{calls}</td>
                      <td>{failures}</td>
                      <td>{Math.round(meanMilliseconds)} ms</td>
                    </tr>
                  ))}
                </tbody>
              </table>
            </section>
          )}
        </>
      )}
    </Loaded>
  );
}
