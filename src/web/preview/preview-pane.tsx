import {
  AppWindow,
  Bug,
  ExternalLink,
  Monitor,
  MousePointerClick,
  RotateCw,
  Smartphone,
  Tablet,
  X,
} from "lucide-react";
import { useRef, useState } from "react";
import type { ProjectInfo, Run } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Empty, Problem } from "../ui/states.tsx";
import { useWindowEvent } from "../ui/use-window-event.ts";
import { AppFrame } from "./app-frame.tsx";
import { type PickedElement, type RuntimeError, readPreviewMessage } from "./preview-messages.ts";

const DEVICES = [
  { label: "Desktop width", icon: Monitor, width: "100%" },
  { label: "Tablet width", icon: Tablet, width: "768px" },
  { label: "Phone width", icon: Smartphone, width: "390px" },
];

type Props = {
  project: ProjectInfo;
  activeRun: Run | undefined;
  /** The id of the active run's latest change to its stage; 0 before the first. */
  stageChange: number;
  onPick(element: PickedElement): void;
};

function ErrorBanner({
  projectId,
  error,
  path,
  onClose,
}: {
  projectId: string;
  error: RuntimeError;
  path: string;
  onClose(): void;
}) {
  const fix = useAction(async () => {
    await api.edit(projectId, {
      reviewMigrations: true,
      prompt: `Fix this error, which the app throws at ${path}:\n\n${error.message}\n\n${error.stack}`,
    });
    onClose();
  });
  return (
    <div className="card preview-error stack" role="alert">
      <div className="row">
        <Bug className="bad-text" aria-hidden />
        <span className="grow one-line">{error.message}</span>
        <ActionButton action={fix}>Fix this</ActionButton>
        <IconButton icon={X} label="Dismiss" onClick={onClose} />
      </div>
      <Problem error={fix.error} />
    </div>
  );
}

export function PreviewPane({ project, activeRun, stageChange, onPick }: Props) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [width, setWidth] = useState("100%");
  const [path, setPath] = useState("/");
  const [reloads, setReloads] = useState(0);
  const [pickingIn, setPickingIn] = useState<string>();
  const [thrown, setThrown] = useState<RuntimeError & { version: string }>();

  const stageUrl = stageChange > 0 ? activeRun?.stageUrl : undefined;
  const { origin } = new URL(stageUrl ?? project.previewUrl);
  const version = [origin, project.head, stageUrl && stageChange, reloads].join();
  const isPicking = pickingIn === version;
  const hasApp = Boolean(stageUrl ?? project.head);
  const url = `${origin}${path.startsWith("/") ? path : "/"}`;

  // Each version opens where the last one was, and moving within the app doesn't reload it.
  const [opened, setOpened] = useState({ version, url });
  if (opened.version !== version) {
    setOpened({ version, url });
  }

  useWindowEvent("message", (event) => {
    const isFromApp = event.origin === origin && event.source === frame.current?.contentWindow;
    const message = isFromApp ? readPreviewMessage(event.data) : undefined;
    if (message?.type === "location") {
      setPath(message.path);
    } else if (message?.type === "error" && thrown?.version !== version) {
      setThrown({ ...message, version });
    } else if (message?.type === "picked" && isPicking) {
      setPickingIn(undefined);
      onPick(message);
    }
  });

  function togglePicking() {
    frame.current?.contentWindow?.postMessage(
      { source: "stagewright", type: "pick", on: !isPicking },
      origin,
    );
    setPickingIn(isPicking ? undefined : version);
  }

  if (!hasApp) {
    return (
      <Empty icon={AppWindow} title={activeRun ? "Setting the stage" : "Nothing is built yet"}>
        <p className="muted">Your app appears here as the agent writes it.</p>
      </Empty>
    );
  }
  return (
    <>
      <div className="pane-bar">
        <fieldset className="row wide-only" aria-label="Width">
          {DEVICES.map((device) => (
            <IconButton
              key={device.label}
              icon={device.icon}
              label={device.label}
              aria-pressed={width === device.width}
              onClick={() => setWidth(device.width)}
            />
          ))}
        </fieldset>
        <div className="address">
          {stageUrl && <span className="badge warn">In progress</span>}
          <span className="one-line">{path}</span>
        </div>
        <IconButton
          icon={MousePointerClick}
          label="Select an element"
          aria-pressed={isPicking}
          onClick={togglePicking}
        />
        <IconButton icon={RotateCw} label="Reload the preview" onClick={() => setReloads(reloads + 1)} />
        <a
          className="button quiet icon"
          href={url}
          target="_blank"
          rel="noopener noreferrer"
          aria-label="Open in a new tab"
        >
          <ExternalLink aria-hidden />
        </a>
      </div>
      <div className="preview-stage">
        <AppFrame key={opened.version} ref={frame} title="App preview" src={opened.url} style={{ width }} />
        {thrown?.version === version && !activeRun && (
          <ErrorBanner
            projectId={project.id}
            error={thrown}
            path={path}
            onClose={() => setThrown(undefined)}
          />
        )}
      </div>
    </>
  );
}
