import { Highlighter, X } from "lucide-react";
import { type RefObject, useEffect, useEffectEvent, useRef, useState } from "react";
import type { TextResult } from "../../api/client.ts";
import { describeStep, MAX_STEPS, type Step } from "../../api/journeys.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem } from "../ui/states.tsx";
import { useWindowEvent } from "../ui/use-window-event.ts";
import { readPreviewMessage } from "./preview-messages.ts";
import { withStep } from "./recorded-steps.ts";

const HINTS: Record<string, string> = {
  use: "Recording. Use the app as a customer would.",
  mark: "Click the text that must be there.",
  off: "Replaying it from the start.",
};

type Props = {
  frame: RefObject<HTMLIFrameElement | null>;
  /** What the frame was last loaded with. */
  opened: { version: string; url: string };
  person: string;
  /** The step that brings in that person. */
  arrival(): Step;
  onClose(result?: TextResult): void;
};

/** Records what the user does in the frame, and saves it as a journey. */
export function JourneyPanel({ frame, opened, person, arrival, onClose }: Props) {
  const { project } = useProject();
  const [name, setName] = useState("");
  const [steps, setSteps] = useState<Step[]>([]);
  const [isMarking, setMarking] = useState(false);
  const [pageMode, setPageMode] = useState("");
  const save = useAction(async () => onClose(await api.editor(project.id).saveJourney({ name, steps })));
  const mode = save.isPending ? "off" : isMarking ? "mark" : "use";
  const { origin, pathname, search, hash } = new URL(opened.url);

  const lastPerson = useRef<string>(undefined);
  const noteLoad = useEffectEvent((_version: string) => {
    const before = lastPerson.current === person ? [] : [arrival()];
    lastPerson.current = person;
    setPageMode("");
    setSteps((all) => [...before, { goto: pathname + search + hash }].reduce(withStep, all));
  });
  useEffect(() => noteLoad(opened.version), [opened.version]);

  const ask = (wanted: string) =>
    frame.current?.contentWindow?.postMessage(
      { source: "stagewright", type: "record", mode: wanted },
      origin,
    );
  const tell = useEffectEvent(ask);
  useEffect(() => {
    tell(mode);
    return () => tell("off");
  }, [mode]);

  useWindowEvent("message", (event) => {
    const isFromApp = event.origin === origin && event.source === frame.current?.contentWindow;
    const message = isFromApp ? readPreviewMessage(event.data) : undefined;
    if (message?.type === "location") {
      // It may be a new document, which knows nothing of the recording.
      ask(mode);
    } else if (message?.type === "recording") {
      setPageMode(message.mode);
    } else if (message?.type === "step" && mode === ("see" in message.step ? "mark" : "use")) {
      setSteps((all) => withStep(all, message.step));
      setMarking(false);
    }
  });

  return (
    <section className="theme-panel stack" aria-label="Journey">
      <div className="row">
        <h2 className="grow">Journey</h2>
        <IconButton
          icon={X}
          label="Close without saving"
          disabled={save.isPending}
          onClick={() => onClose()}
        />
      </div>
      <p className="small" role="status">
        {steps.length >= MAX_STEPS
          ? `A journey has ${MAX_STEPS} steps at most. Save this one, and record another.`
          : pageMode === mode
            ? HINTS[mode]
            : "Waiting for the page…"}
      </p>
      <fieldset className="stack" disabled={save.isPending}>
        <ol className="plain recorded small" aria-label="Steps">
          {steps.map((step, index) => (
            <li key={index} className="row">
              <span className="grow">{describeStep(step)}</span>
              <IconButton
                icon={X}
                label={`Remove step ${index + 1}`}
                onClick={() => setSteps(steps.toSpliced(index, 1))}
              />
            </li>
          ))}
        </ol>
        <button
          type="button"
          className="button"
          aria-pressed={isMarking}
          onClick={() => setMarking(!isMarking)}
        >
          <Highlighter aria-hidden /> Mark text to expect
        </button>
        <label className="field">
          Name
          <input
            value={name}
            maxLength={80}
            placeholder="A customer orders"
            onChange={({ target }) => setName(target.value)}
          />
        </label>
      </fieldset>
      <Problem error={save.error} />
      <ActionButton action={save} disabled={!name.trim() || steps.length === 0}>
        Save the journey
      </ActionButton>
      <p className="small muted">
        Later changes must keep it working. It is replayed without the preview's accounts and rows, so add
        what it needs as you go. A sample stands in for each password.
      </p>
    </section>
  );
}
