import {
  AppWindow,
  CircleDot,
  ExternalLink,
  Monitor,
  MousePointerClick,
  Palette,
  RotateCw,
  Smartphone,
  Tablet,
  Type,
} from "lucide-react";
import { useRef, useState } from "react";
import type { TextResult } from "../../api/client.ts";
import { BuildFault } from "../project/build-fault.tsx";
import { useBuild, useRoles } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { mayEdit } from "../project/roles.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Empty, Problem } from "../ui/states.tsx";
import { useWindowEvent } from "../ui/use-window-event.ts";
import { AddressBar } from "./address-bar.tsx";
import { AppFrame } from "./app-frame.tsx";
import { ErrorBanner, type Thrown } from "./error-banner.tsx";
import { JourneyPanel } from "./journey-panel.tsx";
import { type Person, usePeople } from "./people.ts";
import { type PickedElement, type PickedText, readPreviewMessage } from "./preview-messages.ts";
import { Changed, TextField } from "./text-field.tsx";
import { ThemePanel } from "./theme-panel.tsx";
import { UnreachablePreviews } from "./unreachable-previews.tsx";

const MAX_ERRORS_SHOWN = 3;

const DEVICES = [
  { label: "Desktop width", icon: Monitor, width: "100%" },
  { label: "Tablet width", icon: Tablet, width: "768px" },
  { label: "Phone width", icon: Smartphone, width: "390px" },
];

type Picking = "element" | "text" | undefined;

type Props = {
  isShown: boolean;
  /** The id of the active run's latest change to its stage; 0 before the first. */
  stageChange: number;
  onPick(element: PickedElement): void;
};

export function PreviewPane({ isShown, stageChange, onPick }: Props) {
  const { project, activeRun } = useProject();
  const frame = useRef<HTMLIFrameElement>(null);
  const build = useBuild(project);
  const [width, setWidth] = useState("100%");
  const [path, setPath] = useState("/");
  const [reloads, setReloads] = useState(0);
  const [pickingIn, setPickingIn] = useState<{ version: string; kind: Picking }>();
  const [pickedText, setPickedText] = useState<PickedText>();
  const [changed, setChanged] = useState<TextResult & { what: string }>();
  const [panel, setPanel] = useState<"look" | "journey">();
  const [thrown, setThrown] = useState<Thrown[]>([]);
  const reload = () => setReloads((count) => count + 1);
  const people = usePeople(project.id, reload, useRoles(project).data);

  const stageUrl = stageChange > 0 ? activeRun?.stageUrl : undefined;
  const { origin } = new URL(stageUrl ?? project.previewUrl);
  const version = [origin, project.head, stageUrl && stageChange, people.person, reloads].join();
  const picking = pickingIn?.version === version ? pickingIn.kind : undefined;
  const errors = thrown.filter((error) => error.version === version);
  const url = `${origin}${path.startsWith("/") ? path : "/"}`;

  // Each version opens where the last one was, and moving within the app doesn't reload it.
  const [opened, setOpened] = useState({ version: "", url, name: "" });
  if (opened.version !== version) {
    setOpened({ version, url, name: people.frameName() });
  }

  function setPicking(kind: Picking) {
    const message = { source: "stagewright", type: "pick", on: kind !== undefined, text: kind === "text" };
    frame.current?.contentWindow?.postMessage(message, origin);
    setPickingIn({ version, kind });
  }

  useWindowEvent("keydown", ({ key }) => key === "Escape" && picking && setPicking(undefined));
  useWindowEvent("message", (event) => {
    const isFromApp = event.origin === origin && event.source === frame.current?.contentWindow;
    const message = isFromApp ? readPreviewMessage(event.data) : undefined;
    if (message?.type === "location") {
      setPath(message.path);
    } else if (message?.type === "storage") {
      people.keep(message.items);
    } else if (message?.type === "error") {
      const isOther = (error: Thrown) => error.version === version && error.message !== message.message;
      setThrown((all) => [...all.filter(isOther), { ...message, path, version }].slice(-MAX_ERRORS_SHOWN));
    } else if (message?.type === "text" && picking === "text") {
      // A click beside any text goes on picking.
      setPickedText(message.text ? message : undefined);
      setPicking(message.text ? undefined : "text");
    } else if (message?.type === "picked" && picking === "element") {
      setPicking(undefined);
      onPick(message);
    } else if (message?.type === "unpicked") {
      setPicking(undefined);
    }
  });

  if (!(stageUrl ?? project.head)) {
    return (
      <Empty icon={AppWindow} title={activeRun ? "Setting the stage" : "Nothing is built yet"}>
        <p className="muted">Your app appears here as the agent writes it.</p>
      </Empty>
    );
  }
  return (
    <>
      <div className="pane-bar preview-bar">
        <fieldset className="row tight wide-only" aria-label="Width">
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
        <AddressBar
          path={path}
          pages={build.data?.pages ?? []}
          isInProgress={Boolean(stageUrl)}
          onGo={(next) => {
            setPath(next);
            reload();
          }}
        />
        <label className="viewer muted small">
          As
          <select
            aria-label="View the app as"
            value={people.switchTo.isPending ? people.switchTo.variables : people.person}
            disabled={people.switchTo.isPending}
            onChange={({ target }) => people.switchTo.mutate(target.value as Person)}
          >
            {people.choices.map(([person, label]) => (
              <option key={person} value={person}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <div className="row tight">
          <IconButton
            icon={Type}
            label="Edit text"
            aria-pressed={picking === "text"}
            disabled={Boolean(activeRun) || !mayEdit(project)}
            onClick={() => setPicking(picking === "text" ? undefined : "text")}
          />
          <IconButton
            icon={Palette}
            label="Change the look"
            aria-pressed={panel === "look"}
            disabled={Boolean(activeRun) || !mayEdit(project)}
            onClick={() => setPanel(panel === "look" ? undefined : "look")}
          />
          <IconButton
            icon={CircleDot}
            label="Record a journey"
            aria-pressed={panel === "journey"}
            disabled={Boolean(activeRun) || !mayEdit(project)}
            onClick={() => {
              setPanel(panel === "journey" ? undefined : "journey");
              // A replay begins on a fresh page.
              reload();
            }}
          />
          <IconButton
            icon={MousePointerClick}
            label="Select an element"
            aria-pressed={picking === "element"}
            onClick={() => setPicking(picking === "element" ? undefined : "element")}
          />
          <IconButton
            icon={RotateCw}
            label="Reload the preview"
            onClick={() => {
              reload();
              void build.refetch();
            }}
          />
          <a
            className="button quiet icon"
            href={url}
            target="_blank"
            rel="noopener noreferrer"
            aria-label="Open in a new tab"
            title="Open in a new tab"
          >
            <ExternalLink aria-hidden />
          </a>
        </div>
      </div>
      <div className="preview-stage">
        <div className="device" style={{ width }}>
          <AppFrame
            key={opened.version}
            ref={frame}
            title="App preview"
            name={opened.name}
            src={opened.url}
          />
          {pickedText && (
            <TextField
              key={JSON.stringify(pickedText)}
              picked={pickedText}
              onClose={(result) => {
                setPickedText(undefined);
                setChanged(result && { ...result, what: "The text is changed" });
              }}
            />
          )}
        </div>
        {panel === "look" && !activeRun && (
          <ThemePanel
            key={`look ${version}`}
            frame={frame}
            origin={origin}
            onClose={(result) => {
              setPanel(undefined);
              setChanged(result && { ...result, what: "The look is changed" });
            }}
          />
        )}
        {panel === "journey" && (
          <JourneyPanel
            frame={frame}
            opened={opened}
            person={people.person}
            arrival={people.arrival}
            onClose={(result) => {
              setPanel(undefined);
              setChanged(result && { ...result, what: "The journey is saved" });
            }}
          />
        )}
        {picking && (
          <p className="hint small" role="status">
            {picking === "text"
              ? "Click the text that you want to change"
              : "Click what your next message is about"}
          </p>
        )}
        <div className="preview-notes stack">
          <UnreachablePreviews previewUrl={project.previewUrl} />
          <Problem error={people.switchTo.error} />
          {isShown && <BuildFault />}
          {changed?.commit === project.head && !activeRun && (
            <Changed result={changed} onClose={() => setChanged(undefined)} />
          )}
          {!activeRun &&
            errors.map((error) => (
              <ErrorBanner
                key={error.message}
                error={error}
                onClose={() => setThrown((all) => all.filter((other) => other.message !== error.message))}
              />
            ))}
        </div>
      </div>
    </>
  );
}
