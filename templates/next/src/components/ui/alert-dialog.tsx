"use client";

import { AlertDialog as Radix } from "radix-ui";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { buttonVariants } from "./button";
import { ACTIONS, BACKDROP, MODAL, QUIET, TITLE } from "./looks";

export const AlertDialog = Radix.Root;
export const AlertDialogTrigger = Radix.Trigger;
export const AlertDialogHeader = styled("div", "grid gap-1");
export const AlertDialogFooter = styled("div", ACTIONS);
export const AlertDialogTitle = styled(Radix.Title, TITLE);
export const AlertDialogDescription = styled(Radix.Description, QUIET);
export const AlertDialogAction = styled(Radix.Action, buttonVariants());
export const AlertDialogCancel = styled(Radix.Cancel, buttonVariants({ variant: "outline" }));

export function AlertDialogContent({ className, ...props }: ComponentProps<typeof Radix.Content>) {
  return (
    <Radix.Portal>
      <Radix.Overlay className={BACKDROP} />
      <Radix.Content className={cn(MODAL, className)} {...props} />
    </Radix.Portal>
  );
}
