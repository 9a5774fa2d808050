"use client";

import { Command as Cmdk } from "cmdk";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { Dialog, DialogContent, DialogTitle } from "./dialog";
import { ITEM, RULE, SHORTCUT } from "./looks";

export const Command = styled(
  Cmdk,
  "flex flex-col overflow-hidden rounded-lg bg-popover text-popover-foreground",
);
export const CommandInput = styled(Cmdk.Input, "h-11 w-full border-b px-3 text-sm outline-none");
export const CommandList = styled(Cmdk.List, "max-h-72 overflow-y-auto p-1");
export const CommandEmpty = styled(Cmdk.Empty, "py-6 text-center text-sm text-muted-foreground");
export const CommandGroup = styled(
  Cmdk.Group,
  "**:[[cmdk-group-heading]]:p-2 **:[[cmdk-group-heading]]:text-xs **:[[cmdk-group-heading]]:text-muted-foreground",
);
// cmdk marks enabled items too, with data-disabled="false".
export const CommandItem = styled(
  Cmdk.Item,
  cn(
    ITEM,
    "aria-selected:bg-accent aria-[disabled=false]:pointer-events-auto! aria-[disabled=false]:opacity-100!",
  ),
);
export const CommandSeparator = styled(Cmdk.Separator, RULE);
export const CommandShortcut = styled("span", SHORTCUT);

export function CommandDialog({ title = "Search", children, ...props }: ComponentProps<typeof Dialog>) {
  return (
    <Dialog {...props}>
      <DialogContent className="p-0" aria-describedby={undefined}>
        <DialogTitle className="sr-only">{title}</DialogTitle>
        <Command>{children}</Command>
      </DialogContent>
    </Dialog>
  );
}
