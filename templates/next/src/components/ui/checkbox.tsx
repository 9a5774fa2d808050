"use client";

import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

type CheckboxProps = ComponentProps<"input"> & { onCheckedChange?: (checked: boolean) => void };

export function Checkbox({ className, onChange, onCheckedChange, ...props }: CheckboxProps) {
  return (
    <input
      type="checkbox"
      className={cn("peer size-4 shrink-0 cursor-pointer accent-primary disabled:opacity-50", className)}
      onChange={(event) => {
        onChange?.(event);
        onCheckedChange?.(event.target.checked);
      }}
      {...props}
    />
  );
}
