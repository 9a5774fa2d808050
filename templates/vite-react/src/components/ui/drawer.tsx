"use client";

import { styled } from "@/lib/styled";
import { SheetContent } from "./sheet";

export {
  Dialog as Drawer,
  DialogClose as DrawerClose,
  DialogDescription as DrawerDescription,
  DialogFooter as DrawerFooter,
  DialogHeader as DrawerHeader,
  DialogTitle as DrawerTitle,
  DialogTrigger as DrawerTrigger,
} from "./dialog";

export const DrawerContent = styled(SheetContent, "max-h-[85dvh] rounded-t-2xl", { side: "bottom" });
