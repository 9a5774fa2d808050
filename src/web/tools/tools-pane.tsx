import { useQuery } from "@tanstack/react-query";
import { ExternalLink, Square, Trash2 } from "lucide-react";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner } from "../project/roles.ts";
import { useService } from "../service-context.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import { Capabilities } from "./capabilities.tsx";
import { Fold, Group } from "./group.tsx";

const POLL_MS = 3000;

function ToolNames({ tools }: { tools: string[] }) {
  return (
    <p className="row wrap">
      {tools.map((tool) => (
        <span key={tool} className="badge">
          {tool}
        </span>
      ))}
    </p>
  );
}

export function ToolsPane() {
  const { project } = useProject();
  const projectId = project.id;
  const { profiles, you } = useService();
  const team = useQuery({
    queryKey: ["team", projectId],
    queryFn: () =>
      Promise.all([
        api.documents(projectId),
        api.servers(projectId),
        api.endedServers(projectId),
        isOwner(project) ? api.secretNames(projectId) : [],
      ]),
    refetchInterval: POLL_MS,
  });
  const stop = useAction((id: string) => api.stopServer(projectId, id));
  const forget = useAction((name: string) => api.deleteSecret(projectId, name));
  return (
    <Loaded query={team}>
      {([documents, servers, ended, secrets]) => (
        <div className="scroll padded stack sections">
          <Problem error={stop.error ?? forget.error} />
          <Group title="Plans and documents" whenEmpty="What the team's agents write down appears here.">
            {documents.map(({ name, kind, content }, index) => (
              <Fold key={name} name={name} note={kind} startsOpen={index === 0}>
                <Markdown text={content} />
              </Fold>
            ))}
          </Group>
          <Group title="Background servers" whenEmpty="Nothing is running in the background.">
            {[...servers, ...ended].map(({ id, command, url, output, exit }) => (
              <div key={id} className="card stack">
                <div className="row wrap">
                  <code className="grow one-line">{command}</code>
                  {exit && (
                    <span className={`badge ${exit.code === 0 ? "" : "bad"}`}>
                      {exit.code === null ? "Was killed" : `Ended with exit status ${exit.code}`}
                    </span>
                  )}
                  {url && (
                    <a className="button" href={url} target="_blank" rel="noopener noreferrer">
                      <ExternalLink aria-hidden /> Open
                    </a>
                  )}
                  <button type="button" className="button" onClick={() => stop.mutate(id)}>
                    {exit ? (
                      "Dismiss"
                    ) : (
                      <>
                        <Square aria-hidden /> Stop server
                      </>
                    )}
                  </button>
                </div>
                {output && <CodeBlock label="Server output">{output}</CodeBlock>}
              </div>
            ))}
          </Group>
          <Group
            title="Secrets for commands"
            whenEmpty="An agent can ask you for one. Commands get its value; models never do."
          >
            {secrets.map((name) => (
              <p key={name} className="row">
                <code>{name}</code>{" "}
                <IconButton icon={Trash2} label={`Forget ${name}`} onClick={() => forget.mutate(name)} />
              </p>
            ))}
          </Group>
          <Group title="Profiles and roles" whenEmpty="The operator has defined none.">
            {profiles.map(({ name, description, tools, roles }) => (
              <Fold key={name} name={name} note={description}>
                {roles.length === 0 && <ToolNames tools={tools} />}
                {roles.map((role) => (
                  <Fold key={role.name} name={role.name} note={role.description}>
                    <ToolNames tools={role.tools} />
                  </Fold>
                ))}
              </Fold>
            ))}
          </Group>
          {you === "admin" && <Capabilities />}
        </div>
      )}
    </Loaded>
  );
}
