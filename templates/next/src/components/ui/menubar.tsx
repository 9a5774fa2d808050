"use client";

import { Menubar as Radix } from "radix-ui";
import { styled } from "@/lib/styled";
import { menuParts } from "./menu-parts";

const parts = menuParts(Radix);

export const Menubar = styled(Radix.Root, "flex items-center gap-1 rounded-lg border bg-card p-1");
export const MenubarMenu = Radix.Menu;
export const MenubarTrigger = styled(
  Radix.Trigger,
  "h-8 cursor-pointer rounded-md px-3 text-sm font-medium hover:bg-accent aria-expanded:bg-accent",
);
export const MenubarGroup = Radix.Group;
export const MenubarPortal = Radix.Portal;
export const MenubarRadioGroup = Radix.RadioGroup;
export const MenubarSub = Radix.Sub;
export const MenubarContent = parts.Content;
export const MenubarSubContent = parts.SubContent;
export const MenubarItem = parts.Item;
export const MenubarCheckboxItem = parts.CheckboxItem;
export const MenubarRadioItem = parts.RadioItem;
export const MenubarSubTrigger = parts.SubTrigger;
export const MenubarLabel = parts.Label;
export const MenubarSeparator = parts.Separator;
export const MenubarShortcut = parts.Shortcut;
