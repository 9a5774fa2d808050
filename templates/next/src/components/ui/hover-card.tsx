"use client";

import { HoverCard as Radix } from "radix-ui";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { PANEL } from "./looks";

export const HoverCard = Radix.Root;
export const HoverCardTrigger = Radix.Trigger;

export function HoverCardContent({ className, ...props }: ComponentProps<typeof Radix.Content>) {
  return (
    <Radix.Portal>
      <Radix.Content
        sideOffset={4}
        className={cn(PANEL, "w-72 max-w-[calc(100vw-1rem)] p-4", className)}
        {...props}
      />
    </Radix.Portal>
  );
}
