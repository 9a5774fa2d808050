"use client";

import { DropdownMenu as Radix } from "radix-ui";
import { menuParts } from "./menu-parts";

const parts = menuParts(Radix);

export const DropdownMenu = Radix.Root;
export const DropdownMenuTrigger = Radix.Trigger;
export const DropdownMenuGroup = Radix.Group;
export const DropdownMenuPortal = Radix.Portal;
export const DropdownMenuRadioGroup = Radix.RadioGroup;
export const DropdownMenuSub = Radix.Sub;
export const DropdownMenuContent = parts.Content;
export const DropdownMenuSubContent = parts.SubContent;
export const DropdownMenuItem = parts.Item;
export const DropdownMenuCheckboxItem = parts.CheckboxItem;
export const DropdownMenuRadioItem = parts.RadioItem;
export const DropdownMenuSubTrigger = parts.SubTrigger;
export const DropdownMenuLabel = parts.Label;
export const DropdownMenuSeparator = parts.Separator;
export const DropdownMenuShortcut = parts.Shortcut;
