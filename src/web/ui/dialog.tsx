import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { createPortal } from "react-dom";
import { IconButton } from "./icon-button.tsx";

/** Open for as long as it is rendered. The browser traps focus and handles Escape. */
export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ReactNode;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => {
    dialog.current?.showModal();
    const field = dialog.current?.querySelector<HTMLInputElement>("input[data-first]");
    field?.focus();
    field?.setSelectionRange(field.value.length, field.value.length);
  }, []);
  // Outside whatever opened it, whose styles would reach it otherwise.
  return createPortal(
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <div className="row">
        <h2 id={titleId} className="grow">
          {title}
        </h2>
        <IconButton icon={X} label="Close" onClick={() => dialog.current?.close()} />
      </div>
      {children}
    </dialog>,
    document.body,
  );
}
