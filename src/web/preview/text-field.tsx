import { Undo2, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { TextResult } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import type { PickedText } from "./preview-messages.ts";

const MIN_WIDTH_PX = 280;
const INSET_PX = 9;

/** `what` is a clause, such as "The text is changed". */
export function Changed({ result, onClose }: { result: TextResult & { what: string }; onClose(): void }) {
  const { project } = useProject();
  const undo = useAction(() => api.editor(project.id).undo(result.commit ?? ""));
  return (
    <div className="card stack">
      <div className="row">
        <span className="grow small" role="status">
          {result.verified
            ? `${result.what}, and verified.`
            : `${result.what}, but not fully checked. ${result.unverified[0] ?? ""}`}
        </span>
        <ActionButton action={undo} className="button" icon={Undo2}>
          Undo
        </ActionButton>
        <IconButton icon={X} label="Dismiss" onClick={onClose} />
      </div>
      <Problem error={undo.error} />
    </div>
  );
}

/** A field over the text that was clicked. It is the studio's, so the app can't make a change by itself. */
export function TextField({ picked, onClose }: { picked: PickedText; onClose(result?: TextResult): void }) {
  const { project } = useProject();
  const field = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState(picked.text);
  useEffect(() => field.current?.select(), []);
  const save = useAction(async () => {
    const { text: from, file, line, tag, within } = picked;
    const change = { from, to: text, file: file || undefined, line, tag, within };
    onClose(text.trim() === from ? undefined : await api.editor(project.id).changeText(change));
  });

  const { left, top, fontSize, fontWeight } = picked.box;
  const width = `min(100%, ${Math.max(MIN_WIDTH_PX, picked.box.width + 4 * INSET_PX)}px)`;
  const place = {
    width,
    left: `clamp(0px, ${left - INSET_PX}px, 100% - ${width})`,
    top: `clamp(0px, ${top - INSET_PX}px, 100% - 160px)`,
  };
  return (
    <form
      className="card text-field stack"
      style={place}
      onSubmit={(event) => {
        event.preventDefault();
        save.isPending || save.mutate(undefined);
      }}
    >
      <textarea
        ref={field}
        aria-label="Text"
        required
        readOnly={save.isPending}
        style={{ fontSize: Math.min(Math.max(fontSize, 13), 48), fontWeight }}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter" && !event.nativeEvent.isComposing) {
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          } else if (event.key === "Escape" && !save.isPending) {
            onClose();
          }
        }}
      />
      <Problem error={save.error} />
      {save.isPending ? (
        <p className="aside muted" role="status">
          <Spinner /> Trying the app with this text. It can take half a minute.
        </p>
      ) : (
        <div className="row">
          <button type="submit" className="button primary">
            Save
          </button>
          <button type="button" className="button quiet" onClick={() => onClose()}>
            Cancel
          </button>
        </div>
      )}
    </form>
  );
}
