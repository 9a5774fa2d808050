"use client";

import { Switch as Radix } from "radix-ui";
import { styled } from "@/lib/styled";

export const Switch = styled(
  Radix.Root,
  "peer inline-flex h-6 w-11 shrink-0 cursor-pointer items-center rounded-full bg-input p-0.5 transition-colors disabled:opacity-50 aria-checked:bg-primary",
  {
    children: (
      <Radix.Thumb className="size-5 rounded-full bg-card shadow-xs transition-transform data-[state=checked]:translate-x-5" />
    ),
  },
);
