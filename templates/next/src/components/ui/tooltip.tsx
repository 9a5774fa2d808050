"use client";

import { Tooltip as Radix } from "radix-ui";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

export const TooltipProvider = Radix.Provider;
export const TooltipTrigger = Radix.Trigger;

/** It brings its own provider, so a missing one is no error. */
export function Tooltip(props: ComponentProps<typeof Radix.Root>) {
  return (
    <Radix.Provider delayDuration={200}>
      <Radix.Root {...props} />
    </Radix.Provider>
  );
}

export function TooltipContent({ className, ...props }: ComponentProps<typeof Radix.Content>) {
  return (
    <Radix.Portal>
      <Radix.Content
        sideOffset={4}
        className={cn(
          "z-50 max-w-64 rounded-md bg-foreground px-2.5 py-1.5 text-xs text-background",
          className,
        )}
        {...props}
      />
    </Radix.Portal>
  );
}
