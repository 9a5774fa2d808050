"use client";

import { Separator as Radix } from "radix-ui";
import { styled } from "@/lib/styled";

export const Separator = styled(
  Radix.Root,
  "h-px w-full shrink-0 bg-border data-[orientation=vertical]:h-auto data-[orientation=vertical]:w-px data-[orientation=vertical]:self-stretch",
  { decorative: true },
);
