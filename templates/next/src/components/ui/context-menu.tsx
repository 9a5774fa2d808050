"use client";

import { ContextMenu as Radix } from "radix-ui";
import { menuParts } from "./menu-parts";

const parts = menuParts(Radix);

export const ContextMenu = Radix.Root;
export const ContextMenuTrigger = Radix.Trigger;
export const ContextMenuGroup = Radix.Group;
export const ContextMenuPortal = Radix.Portal;
export const ContextMenuRadioGroup = Radix.RadioGroup;
export const ContextMenuSub = Radix.Sub;
export const ContextMenuContent = parts.Content;
export const ContextMenuSubContent = parts.SubContent;
export const ContextMenuItem = parts.Item;
export const ContextMenuCheckboxItem = parts.CheckboxItem;
export const ContextMenuRadioItem = parts.RadioItem;
export const ContextMenuSubTrigger = parts.SubTrigger;
export const ContextMenuLabel = parts.Label;
export const ContextMenuSeparator = parts.Separator;
export const ContextMenuShortcut = parts.Shortcut;
