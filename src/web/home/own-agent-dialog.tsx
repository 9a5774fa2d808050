import { useService } from "../service-context.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { Dialog } from "../ui/dialog.tsx";

const forShell = (word: string): string =>
  /^[\w./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function Snippet({ title, text }: { title: string; text: string }) {
  return (
    <section className="stack">
      <div className="row">
        <h3 className="grow">{title}</h3>
        <CopyButton text={text} label={`Copy for ${title}`} />
      </div>
      <CodeBlock label={title}>{text}</CodeBlock>
    </section>
  );
}

export function OwnAgentDialog({ onClose }: { onClose(): void }) {
  const { command = "stagewright", args = ["mcp"], env = {} } = useService().mcpCommand ?? {};
  const variables = Object.entries(env).flatMap(([name, value]) => ["-e", `${name}=${value}`]);
  const server = { command, args, ...(variables.length > 0 && { env }) };
  return (
    <Dialog title="Connect your agent" onClose={onClose}>
      <p className="muted">
        Add Stagewright to the agent that you use on the machine that runs this service. Then ask it to “build
        an app with Stagewright”. Its work shows up here, and passes the same checks.
      </p>
      <Snippet
        title="Claude Code"
        text={["claude", "mcp", "add", "stagewright", ...variables, "--", command, ...args]
          .map(forShell)
          .join(" ")}
      />
      <Snippet
        title="Cursor and others"
        text={JSON.stringify({ mcpServers: { stagewright: server } }, null, 2)}
      />
    </Dialog>
  );
}
