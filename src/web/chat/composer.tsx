import { ArrowUp, ImagePlus, ShieldCheck, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef } from "react";
import type { Preferences, PromptImage } from "../../api/client.ts";
import { useAction } from "../api.ts";
import { useService } from "../service-context.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { readStored, useStored } from "../ui/stored.ts";
import { capitalised } from "../ui/wording.ts";
import { type Attachment, attachmentFrom, MAX_IMAGES, urlOf } from "./attachments.ts";
import { ProfilePicker } from "./profile-picker.tsx";

export type Message = { prompt: string; images: PromptImage[] };

type Props = {
  /** Where unsent text is kept. */
  storageKey: string;
  placeholder: string;
  choices: Preferences;
  onChoices(choices: Preferences): void;
  send(message: Message): Promise<unknown>;
  /** Shown above the text. */
  context?: ReactNode;
  /** More controls for the bar. */
  children?: ReactNode;
};

function ChoicesExplained({ choices: { profile, mode, supervised } }: { choices: Preferences }) {
  const chosen = useService().profiles.find(({ name }) => name === profile);
  const shield = supervised ? "Each change waits for your approval." : "";
  return (
    <p id="choices-explained" className="muted explained">
      {mode === "plan"
        ? "Plan: you get a plan, and nothing changes."
        : `${capitalised(profile ?? "")}: ${chosen?.description} ${shield}`}
    </p>
  );
}

export function Composer({ storageKey, placeholder, choices, onChoices, send, context, children }: Props) {
  const { mode, supervised } = choices;
  const [text = "", setText] = useStored<string>(storageKey);
  const [attachments = [], setAttachments] = useStored<Attachment[]>(`${storageKey}:images`);
  const filePicker = useRef<HTMLInputElement>(null);

  const attach = useAction(async (files: File[]) => {
    if (attachments.length + files.length > MAX_IMAGES) {
      throw new Error(`A prompt takes at most ${MAX_IMAGES} images.`);
    }
    setAttachments([...attachments, ...(await Promise.all(files.map(attachmentFrom)))]);
  });
  const submit = useAction(async () => {
    await send({ prompt: text, images: attachments.map(({ image }) => image) });
    // What was typed meanwhile stays.
    const typed = readStored<string>(storageKey) ?? "";
    setText((typed.startsWith(text) ? typed.slice(text.length) : typed) || undefined);
    setAttachments(undefined);
  });
  const canSend = text.trim() !== "" && !submit.isPending;

  function sendOnEnter(event: KeyboardEvent) {
    if (event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing) {
      event.preventDefault();
      if (canSend) {
        submit.mutate(undefined);
      }
    }
  }

  return (
    <div className="composer">
      <Problem error={submit.error ?? attach.error} />
      {context}
      <div className="row wrap">
        {attachments.map((attachment) => (
          <span key={attachment.id} className="attachment">
            <img src={urlOf(attachment)} alt={attachment.name} />
            <IconButton
              icon={X}
              label={`Remove ${attachment.name}`}
              onClick={() => setAttachments(attachments.filter((other) => other !== attachment))}
            />
          </span>
        ))}
      </div>
      <textarea
        aria-label="Prompt"
        placeholder={placeholder}
        value={text}
        onChange={(event) => setText(event.target.value || undefined)}
        onKeyDown={sendOnEnter}
        onPaste={({ clipboardData }) =>
          clipboardData.files.length > 0 && attach.mutate([...clipboardData.files])
        }
      />
      <div className="composer-bar">
        <div className="row wrap grow">
          <input
            ref={filePicker}
            type="file"
            accept="image/*"
            multiple
            hidden
            onChange={({ target }) => {
              attach.mutate([...(target.files ?? [])]);
              target.value = "";
            }}
          />
          <IconButton icon={ImagePlus} label="Attach images" onClick={() => filePicker.current?.click()} />
          <IconButton
            icon={ShieldCheck}
            label="Ask before each change"
            aria-pressed={supervised}
            onClick={() => onChoices({ ...choices, supervised: !supervised })}
          />
          <fieldset className="segments" aria-label="Mode">
            <button
              type="button"
              aria-pressed={mode === "build"}
              onClick={() => onChoices({ ...choices, mode: "build" })}
            >
              Build
            </button>
            <button
              type="button"
              aria-pressed={mode === "plan"}
              onClick={() => onChoices({ ...choices, mode: "plan" })}
            >
              Plan
            </button>
          </fieldset>
          <ProfilePicker choice={choices} onChoice={onChoices} />
          {children}
        </div>
        <button
          type="button"
          className="button primary icon round"
          aria-label="Send"
          disabled={!canSend}
          onClick={() => submit.mutate(undefined)}
        >
          {submit.isPending ? <Spinner /> : <ArrowUp aria-hidden />}
        </button>
      </div>
      <ChoicesExplained choices={choices} />
    </div>
  );
}
