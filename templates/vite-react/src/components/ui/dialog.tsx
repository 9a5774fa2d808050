"use client";

import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { type ComponentProps, type ReactNode, useLayoutEffect, useRef } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { buttonVariants } from "./button";
import { ACTIONS, BACKDROP, MODAL, QUIET, TITLE } from "./looks";

export const DialogTrigger = Radix.Trigger;
export const DialogClose = Radix.Close;
export const DialogHeader = styled("div", "grid gap-1 pr-8");
export const DialogFooter = styled("div", ACTIONS);
export const DialogTitle = styled(Radix.Title, TITLE);
export const DialogDescription = styled(Radix.Description, QUIET);

export function DialogContent({
  className,
  children,
  showCloseButton = true,
  ...props
}: ComponentProps<typeof Radix.Content> & { showCloseButton?: boolean }) {
  return (
    <Radix.Portal>
      <Radix.Overlay className={BACKDROP} />
      <Radix.Content className={cn(MODAL, className)} {...props}>
        {children}
        {showCloseButton && (
          <Radix.Close
            aria-label="Close"
            className={buttonVariants({
              variant: "ghost",
              size: "icon",
              className: "absolute top-2 right-2",
            })}
          >
            <X />
          </Radix.Close>
        )}
      </Radix.Content>
    </Radix.Portal>
  );
}

type DialogProps = ComponentProps<typeof Radix.Root> & {
  title?: ReactNode;
  description?: ReactNode;
  className?: string;
};

/** With a `title`, it is a whole dialog and its children are the body. */
export function Dialog({ title, description, className, children, ...props }: DialogProps) {
  // Radix gives the focus back only to a DialogTrigger, which this form has none of.
  const opener = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => {
    if (props.open) {
      opener.current = document.activeElement as HTMLElement | null;
    }
  }, [props.open]);
  return (
    <Radix.Root {...props}>
      {title === undefined ? (
        children
      ) : (
        <DialogContent
          className={className}
          onCloseAutoFocus={() => opener.current?.focus()}
          {...(!description && { "aria-describedby": undefined })}
        >
          <DialogHeader>
            <DialogTitle>{title}</DialogTitle>
            {description && <DialogDescription>{description}</DialogDescription>}
          </DialogHeader>
          <div>{children}</div>
        </DialogContent>
      )}
    </Radix.Root>
  );
}
