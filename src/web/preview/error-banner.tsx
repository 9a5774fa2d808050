import { Bug, X } from "lucide-react";
import { useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem } from "../ui/states.tsx";
import type { RuntimeError } from "./preview-messages.ts";

export type Thrown = RuntimeError & { path: string; version: string };

export function ErrorBanner({ error, onClose }: { error: Thrown; onClose(): void }) {
  const { ask } = useProject();
  const fix = useAction(async () => {
    await ask(`Fix this error, which the app throws at ${error.path}:\n\n${error.message}\n\n${error.stack}`);
    onClose();
  });
  return (
    <div className="card stack" role="alert">
      <div className="row">
        <Bug className="bad-text" aria-hidden />
        <span className="grow one-line" title={error.message}>
          {error.message}
        </span>
        <ActionButton action={fix}>Fix this</ActionButton>
        <IconButton icon={X} label="Dismiss" onClick={onClose} />
      </div>
      <Problem error={fix.error} />
    </div>
  );
}
