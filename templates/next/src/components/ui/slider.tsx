"use client";

import { Slider as Radix } from "radix-ui";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

export function Slider({ className, "aria-label": label, ...props }: ComponentProps<typeof Radix.Root>) {
  const thumbs = [...(props.value ?? props.defaultValue ?? [0]).keys()];
  return (
    <Radix.Root
      className={cn(
        "relative flex h-6 w-full touch-none select-none items-center data-disabled:opacity-50",
        className,
      )}
      {...props}
    >
      <Radix.Track className="relative h-1.5 grow rounded-full bg-secondary">
        <Radix.Range className="absolute h-full rounded-full bg-primary" />
      </Radix.Track>
      {thumbs.map((thumb) => (
        <Radix.Thumb
          key={thumb}
          aria-label={label}
          className="block size-5 cursor-grab rounded-full border-2 border-primary bg-card"
        />
      ))}
    </Radix.Root>
  );
}
