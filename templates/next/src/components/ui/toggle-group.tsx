"use client";

import { ToggleGroup as Radix } from "radix-ui";
import { type ComponentProps, createContext, use } from "react";
import { cn } from "@/lib/cn";
import { type ToggleLook, toggleVariants } from "./toggle";

const Look = createContext<ToggleLook>({});

export function ToggleGroup({
  variant,
  size,
  className,
  ...props
}: ComponentProps<typeof Radix.Root> & ToggleLook) {
  return (
    <Look value={{ variant, size }}>
      <Radix.Root className={cn("flex flex-wrap items-center gap-1", className)} {...props} />
    </Look>
  );
}

export function ToggleGroupItem({ className, ...props }: ComponentProps<typeof Radix.Item>) {
  return <Radix.Item className={toggleVariants({ ...use(Look), className })} {...props} />;
}
