"use client";

import { NavigationMenu as Radix } from "radix-ui";
import { styled } from "@/lib/styled";
import { buttonVariants } from "./button";
import { PANEL } from "./looks";

export const navigationMenuTriggerStyle = () => buttonVariants({ variant: "ghost" });

export const NavigationMenu = styled(Radix.Root, "relative");
export const NavigationMenuList = styled(Radix.List, "flex flex-wrap items-center gap-1");
export const NavigationMenuItem = styled(Radix.Item, "relative");
export const NavigationMenuTrigger = styled(Radix.Trigger, navigationMenuTriggerStyle());
export const NavigationMenuContent = styled(
  Radix.Content,
  `${PANEL} absolute top-full left-0 mt-1 w-max max-w-[90vw] p-2`,
);
export const NavigationMenuLink = styled(Radix.Link, "block rounded-md p-2 text-sm hover:bg-accent");
