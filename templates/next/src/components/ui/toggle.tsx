"use client";

import { Toggle as Radix } from "radix-ui";
import type { ComponentProps } from "react";
import { buttonVariants } from "./button";

export type ToggleLook = {
  variant?: "default" | "outline";
  size?: "default" | "sm" | "lg";
  className?: string;
};

export function toggleVariants({ variant, size, className = "" }: ToggleLook = {}): string {
  return buttonVariants({
    variant: variant === "outline" ? variant : "ghost",
    size,
    className: `px-3 data-[state=on]:bg-accent data-[state=on]:text-accent-foreground ${className}`,
  });
}

export function Toggle({
  variant,
  size,
  className,
  ...props
}: ComponentProps<typeof Radix.Root> & ToggleLook) {
  return <Radix.Root className={toggleVariants({ variant, size, className })} {...props} />;
}
