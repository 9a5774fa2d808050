"use client";

import { Tabs as Radix } from "radix-ui";
import { styled } from "@/lib/styled";

export const Tabs = Radix.Root;
export const TabsList = styled(
  Radix.List,
  "inline-flex max-w-full gap-1 overflow-x-auto rounded-lg bg-muted p-1",
);
export const TabsTrigger = styled(
  Radix.Trigger,
  "inline-flex h-8 cursor-pointer items-center justify-center gap-2 whitespace-nowrap rounded-md px-3 text-sm font-medium text-muted-foreground disabled:opacity-50 data-[state=active]:bg-card data-[state=active]:text-foreground data-[state=active]:shadow-xs",
);
export const TabsContent = styled(Radix.Content, "mt-4");
