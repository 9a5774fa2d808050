"use client";

import { Avatar as Radix } from "radix-ui";
import { styled } from "@/lib/styled";

export const Avatar = styled(Radix.Root, "relative flex size-10 shrink-0 overflow-hidden rounded-full");
export const AvatarImage = styled(Radix.Image, "size-full object-cover");
export const AvatarFallback = styled(
  Radix.Fallback,
  "grid size-full place-items-center bg-muted text-sm font-medium",
);
