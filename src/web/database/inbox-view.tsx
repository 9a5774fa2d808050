import { useQuery } from "@tanstack/react-query";
import { Inbox } from "lucide-react";
import { api } from "../api.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { localTime, REFRESH_MS, type ViewProps } from "./view.ts";

/** Parsed for its text alone, so that nothing in a message runs in the studio. */
function paragraphsOf(html: string): string {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  return [...body.querySelectorAll("p:not(:has(a))")].map(({ textContent }) => textContent).join(" ");
}

export function InboxView({ projectId, env }: ViewProps) {
  const mail = useQuery({
    queryKey: ["mail", projectId, env],
    queryFn: () => api.backend(projectId, env).mail(),
    refetchInterval: REFRESH_MS,
  });
  return (
    <Loaded query={mail}>
      {(messages) =>
        messages.length === 0 ? (
          <Empty icon={Inbox} title="No mail yet">
            <p className="muted">
              Password resets, sign-in links and confirmations land here
              {env === "live" ? ", unless they can be sent." : ". The preview never sends them."}
            </p>
          </Empty>
        ) : (
          <div className="stack">
            {messages.map(({ to, subject, html, links, sentAt }) => (
              <article key={`${sentAt} ${to}`} className="card stack">
                <h2>{subject}</h2>
                <p className="muted small">
                  To {to}, {localTime(sentAt)}
                </p>
                <p>{paragraphsOf(html)}</p>
                {links.map((link) => (
                  <a key={link} className="button start" href={link} target="_blank" rel="noreferrer">
                    Open the link
                  </a>
                ))}
              </article>
            ))}
          </div>
        )
      }
    </Loaded>
  );
}
