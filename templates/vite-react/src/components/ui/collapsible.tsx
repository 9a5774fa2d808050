"use client";

import { Collapsible as Radix } from "radix-ui";

export const Collapsible = Radix.Root;
export const CollapsibleTrigger = Radix.Trigger;
export const CollapsibleContent = Radix.Content;
