"use client";

import { RadioGroup as Radix } from "radix-ui";
import { styled } from "@/lib/styled";

export const RadioGroup = styled(Radix.Root, "grid gap-3");
export const RadioGroupItem = styled(
  Radix.Item,
  "peer size-4 shrink-0 cursor-pointer rounded-full border border-input bg-card disabled:opacity-50 aria-checked:border-5 aria-checked:border-primary",
);
