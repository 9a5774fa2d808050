"use client";

import { Slot } from "@radix-ui/react-slot";
import { PanelLeft } from "lucide-react";
import { type ComponentProps, createContext, use, useState } from "react";
import { useIsMobile } from "@/hooks/use-mobile";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { Button } from "./button";
import { FIELD, GROUP_LABEL } from "./looks";
import { Sheet, SheetContent, SheetTitle } from "./sheet";

type State = {
  state: "expanded" | "collapsed";
  open: boolean;
  setOpen(open: boolean): void;
  openMobile: boolean;
  setOpenMobile(open: boolean): void;
  isMobile: boolean;
  toggleSidebar(): void;
};

const SidebarState = createContext<State | null>(null);

export function useSidebar(): State {
  const state = use(SidebarState);
  if (!state) {
    throw new Error("Put a SidebarProvider around the sidebar and its trigger.");
  }
  return state;
}

export function SidebarProvider({
  defaultOpen = true,
  open: given,
  onOpenChange,
  className,
  ...props
}: ComponentProps<"div"> & {
  defaultOpen?: boolean;
  open?: boolean;
  onOpenChange?: (open: boolean) => void;
}) {
  const [own, setOwn] = useState(defaultOpen);
  const [openMobile, setOpenMobile] = useState(false);
  const isMobile = useIsMobile();
  const open = given ?? own;
  const setOpen = (next: boolean) => {
    setOwn(next);
    onOpenChange?.(next);
  };
  const toggleSidebar = () => (isMobile ? setOpenMobile(!openMobile) : setOpen(!open));
  return (
    <SidebarState
      value={{
        state: open ? "expanded" : "collapsed",
        open,
        setOpen,
        openMobile,
        setOpenMobile,
        isMobile,
        toggleSidebar,
      }}
    >
      <div className={cn("flex min-h-dvh w-full", className)} {...props} />
    </SidebarState>
  );
}

type SidebarProps = ComponentProps<"aside"> & {
  side?: "left" | "right";
  variant?: "sidebar" | "floating" | "inset";
  collapsible?: "offcanvas" | "icon" | "none";
};

export function Sidebar({
  side = "left",
  variant = "sidebar",
  collapsible = "offcanvas",
  className,
  children,
  ...props
}: SidebarProps) {
  const { isMobile, open, openMobile, setOpenMobile } = useSidebar();
  if (isMobile && collapsible !== "none") {
    return (
      <Sheet open={openMobile} onOpenChange={setOpenMobile}>
        <SheetContent side={side} aria-describedby={undefined} className="gap-0 bg-sidebar p-0">
          <SheetTitle className="sr-only">Menu</SheetTitle>
          {children}
        </SheetContent>
      </Sheet>
    );
  }
  return (
    <aside
      data-collapsible={open ? undefined : collapsible}
      className={cn(
        "group sticky top-0 hidden h-dvh w-64 shrink-0 flex-col overflow-hidden bg-sidebar text-sidebar-foreground md:flex data-[collapsible=icon]:w-13 data-[collapsible=offcanvas]:hidden",
        variant === "sidebar"
          ? side === "left"
            ? "border-r"
            : "border-l"
          : "m-2 h-[calc(100dvh-1rem)] rounded-xl border",
        collapsible === "none" && "flex",
        className,
      )}
      {...props}
    >
      {children}
    </aside>
  );
}

export function SidebarTrigger(props: ComponentProps<typeof Button>) {
  return (
    <Button
      type="button"
      variant="ghost"
      size="icon"
      aria-label="Show or hide the menu"
      onClick={useSidebar().toggleSidebar}
      {...props}
    >
      <PanelLeft />
    </Button>
  );
}

export function SidebarMenuButton({
  asChild,
  isActive,
  tooltip,
  size,
  className,
  ...props
}: ComponentProps<"button"> & {
  asChild?: boolean;
  isActive?: boolean;
  tooltip?: string;
  size?: "default" | "sm" | "lg";
}) {
  const Tag = asChild ? Slot : "button";
  return (
    <Tag
      title={tooltip}
      className={cn(
        "flex h-9 w-full cursor-pointer items-center gap-2.5 overflow-hidden whitespace-nowrap rounded-md px-2.5 text-left text-sm hover:bg-sidebar-accent [&>svg]:size-4 [&>svg]:shrink-0",
        isActive && "bg-sidebar-accent font-medium",
        size === "lg" && "h-12",
        className,
      )}
      {...props}
    />
  );
}

/** The sidebar's edge, which opens and closes it as the trigger does. */
export function SidebarRail({ className, ...props }: ComponentProps<"button">) {
  return (
    <button
      type="button"
      tabIndex={-1}
      aria-label="Show or hide the menu"
      onClick={useSidebar().toggleSidebar}
      className={cn("absolute inset-y-0 right-0 w-1 cursor-ew-resize hover:bg-border", className)}
      {...props}
    />
  );
}

export function SidebarMenuAction({
  showOnHover,
  className,
  ...props
}: ComponentProps<typeof Button> & { showOnHover?: boolean }) {
  const place = "absolute top-1 right-1 size-7 group-data-[collapsible=icon]:hidden";
  return <Button variant="ghost" size="icon" className={cn(place, className)} {...props} />;
}

export const SidebarGroupAction = SidebarMenuAction;
export const SidebarInput = styled("input", `${FIELD} h-8`);
export const SidebarInset = styled("main", "flex min-w-0 flex-1 flex-col");
export const SidebarHeader = styled("div", "flex flex-col gap-2 p-2");
export const SidebarFooter = SidebarHeader;
export const SidebarContent = styled("div", "flex flex-1 flex-col overflow-y-auto overflow-x-hidden");
export const SidebarGroup = styled("div", "relative p-2");
export const SidebarGroupLabel = styled("div", `${GROUP_LABEL} group-data-[collapsible=icon]:hidden`);
export const SidebarGroupContent = styled("div", "text-sm");
export const SidebarSeparator = styled("hr", "mx-2");
export const SidebarMenu = styled("ul", "flex flex-col gap-1");
export const SidebarMenuItem = styled("li", "relative");
export const SidebarMenuBadge = styled(
  "span",
  "pointer-events-none absolute top-2.5 right-2 text-xs tabular-nums group-data-[collapsible=icon]:hidden",
);
export const SidebarMenuSub = styled(
  "ul",
  "ml-4 flex flex-col gap-1 border-l pl-2 group-data-[collapsible=icon]:hidden",
);
export const SidebarMenuSubItem = SidebarMenuItem;
export const SidebarMenuSubButton = SidebarMenuButton;
