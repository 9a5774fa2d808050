"use client";

import { ChevronDown } from "lucide-react";
import { Accordion as Radix } from "radix-ui";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";

export const Accordion = Radix.Root;
export const AccordionItem = styled(Radix.Item, "border-b last:border-b-0");
export const AccordionContent = styled(Radix.Content, "pb-4 text-sm");

export function AccordionTrigger({ className, children, ...props }: ComponentProps<typeof Radix.Trigger>) {
  return (
    <Radix.Header>
      <Radix.Trigger
        className={cn(
          "group flex w-full cursor-pointer items-center justify-between gap-4 py-4 text-left font-medium",
          className,
        )}
        {...props}
      >
        {children}
        <ChevronDown className="size-4 shrink-0 text-muted-foreground transition-transform group-aria-expanded:rotate-180" />
      </Radix.Trigger>
    </Radix.Header>
  );
}
