import { ArrowUp, ImagePlus, ShieldCheck, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import type { EditRequest } from "../../api/client.ts";
import { useAction } from "../api.ts";
import { type ProfileChoice, ProfilePicker } from "../team/profile-picker.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { type Attachment, attachmentFrom, MAX_IMAGES } from "./attachments.ts";

type Props = {
  text: string;
  onText(text: string): void;
  placeholder: string;
  /** Typing stays possible while sending isn't. */
  isBlocked?: boolean;
  send(request: EditRequest): Promise<unknown>;
  /** Shown above the text. */
  context?: ReactNode;
  /** More controls for the bar. */
  children?: ReactNode;
};

export function Composer({ text, onText, placeholder, isBlocked, send, context, children }: Props) {
  const [mode, setMode] = useState<"build" | "plan">("build");
  const [supervised, setSupervised] = useState(false);
  const [profileChoice, setProfileChoice] = useState<ProfileChoice>({ profile: "builder" });
  const [attachments, setAttachments] = useState<Attachment[]>([]);
  const filePicker = useRef<HTMLInputElement>(null);

  const attach = useAction(async (files: File[]) => {
    if (attachments.length + files.length > MAX_IMAGES) {
      throw new Error(`A prompt takes at most ${MAX_IMAGES} images.`);
    }
    setAttachments([...attachments, ...(await Promise.all(files.map(attachmentFrom)))]);
  });
  const submit = useAction(async () => {
    await send({
      prompt: text,
      mode,
      supervised,
      ...profileChoice,
      images: attachments.map(({ image }) => image),
    });
    onText("");
    setAttachments([]);
  });
  const canSend = text.trim() !== "" && !isBlocked && !submit.isPending;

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
            <img src={attachment.url} alt={attachment.name} />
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
        onChange={(event) => onText(event.target.value)}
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
            onClick={() => setSupervised(!supervised)}
          />
          <fieldset className="segments" aria-label="Mode">
            <button type="button" aria-pressed={mode === "build"} onClick={() => setMode("build")}>
              Build
            </button>
            <button type="button" aria-pressed={mode === "plan"} onClick={() => setMode("plan")}>
              Plan
            </button>
          </fieldset>
          <ProfilePicker choice={profileChoice} onChoice={setProfileChoice} />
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
    </div>
  );
}
