import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

export function Progress({ className, ...props }: ComponentProps<"progress">) {
  return (
    <progress
      max={100}
      className={cn(
        "block h-2 w-full appearance-none overflow-hidden rounded-full bg-secondary [&::-moz-progress-bar]:bg-primary [&::-webkit-progress-bar]:bg-secondary [&::-webkit-progress-value]:bg-primary",
        className,
      )}
      {...props}
    />
  );
}
