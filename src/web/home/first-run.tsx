import { KeyRound, Play, Plug } from "lucide-react";
import { useState } from "react";
import type { Run } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ModelButton } from "../model/model-dialog.tsx";
import { useService } from "../service-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Notice, Problem } from "../ui/states.tsx";
import { OwnAgentDialog } from "./own-agent-dialog.tsx";

const WITHOUT = {
  browser: "Apps are built, but nobody tries them before you do, so none is called verified.",
  sandbox: "Without a sandbox, only plain Vite apps can be built, and agents can't run commands.",
};

export function MissingParts() {
  return useService().missing.map(({ part, fix }) => (
    <Notice key={part} tone="warn">
      <p>
        <strong>{WITHOUT[part]}</strong> {fix} Then restart the service.
      </p>
    </Notice>
  ));
}

/** The three ways on, for a service that has no model yet. */
export function FirstRun({ open }: { open(run: Run): unknown }) {
  const [isConnecting, setConnecting] = useState(false);
  const demo = useAction(() => api.demo().then(open));
  return (
    <section className="stack" aria-label="Ways to begin">
      <div className="ways">
        <div className="card stack">
          <Play aria-hidden />
          <h2>See it work</h2>
          <p className="muted small grow">
            A model-written recording builds a habit tracker with the real tools and checks.
          </p>
          <ActionButton action={demo}>Replay the demo</ActionButton>
        </div>
        <div className="card stack">
          <KeyRound aria-hidden />
          <h2>Use a model</h2>
          <p className="muted small grow">
            Anthropic, OpenAI, Google, OpenRouter, or one that runs on your own machine.
          </p>
          <ModelButton>Enter a key</ModelButton>
        </div>
        <div className="card stack">
          <Plug aria-hidden />
          <h2>Bring your agent</h2>
          <p className="muted small grow">
            Claude Code, Cursor or any MCP client can build here. It needs no key.
          </p>
          <button type="button" className="button" onClick={() => setConnecting(true)}>
            Connect your agent
          </button>
        </div>
      </div>
      <Problem error={demo.error} />
      {isConnecting && <OwnAgentDialog onClose={() => setConnecting(false)} />}
    </section>
  );
}
