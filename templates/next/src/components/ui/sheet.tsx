"use client";

import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { DialogContent } from "./dialog";

export {
  Dialog as Sheet,
  DialogClose as SheetClose,
  DialogDescription as SheetDescription,
  DialogFooter as SheetFooter,
  DialogHeader as SheetHeader,
  DialogTitle as SheetTitle,
  DialogTrigger as SheetTrigger,
} from "./dialog";

const sides = {
  left: "inset-y-0 left-0 w-4/5 max-w-sm",
  right: "inset-y-0 right-0 left-auto w-4/5 max-w-sm",
  top: "inset-x-0 top-0 w-full max-w-none",
  bottom: "inset-x-0 top-auto bottom-0 w-full max-w-none",
};

export function SheetContent({
  side = "right",
  className,
  ...props
}: ComponentProps<typeof DialogContent> & { side?: keyof typeof sides }) {
  return (
    <DialogContent
      className={cn("flex max-h-dvh translate-0 flex-col rounded-none", sides[side], className)}
      {...props}
    />
  );
}
