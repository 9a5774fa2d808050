"use client";

import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { cn } from "@/lib/cn";
import { Button } from "./button";

type DialogProps = {
  open: boolean;
  onOpenChange: (open: boolean) => void;
  title: ReactNode;
  description?: ReactNode;
  className?: string;
  children?: ReactNode;
};

/** A modal on the native element, which traps focus, closes on Escape and gives focus back. */
export function Dialog({ open, onOpenChange, title, description, className, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();

  useEffect(() => {
    if (open) {
      dialog.current?.showModal();
    } else {
      dialog.current?.close();
    }
  }, [open]);

  return (
    <dialog
      ref={dialog}
      closedby="any"
      aria-labelledby={`${id}-title`}
      aria-describedby={description ? `${id}-description` : undefined}
      onClose={(event) => event.target === dialog.current && open && onOpenChange(false)}
      className={cn(
        "m-auto w-[calc(100%-2rem)] max-w-lg rounded-2xl border bg-card p-6 text-card-foreground shadow-xl",
        "backdrop:bg-black/50 backdrop:backdrop-blur-xs",
        className,
      )}
    >
      <header className="mb-5 space-y-1 pr-8">
        <h2 id={`${id}-title`} className="text-lg font-semibold tracking-tight">
          {title}
        </h2>
        {description && (
          <p id={`${id}-description`} className="text-sm text-muted-foreground">
            {description}
          </p>
        )}
      </header>
      {open && children}
      <Button
        type="button"
        variant="ghost"
        size="icon"
        aria-label="Close"
        className="absolute top-3 right-3"
        onClick={() => onOpenChange(false)}
      >
        <X />
      </Button>
    </dialog>
  );
}
