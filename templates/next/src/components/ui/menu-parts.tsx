import { Check, ChevronRight } from "lucide-react";
import type { DropdownMenu } from "radix-ui";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { GROUP_LABEL, ITEM, MENU, RULE, SHORTCUT } from "./looks";

type Menu = Pick<
  typeof DropdownMenu,
  | "Portal"
  | "Content"
  | "Item"
  | "CheckboxItem"
  | "RadioItem"
  | "ItemIndicator"
  | "Label"
  | "Separator"
  | "SubTrigger"
  | "SubContent"
>;

/** What Radix's three kinds of menu have in common. */
export function menuParts(Radix: Menu) {
  const tick = (
    <Radix.ItemIndicator className="absolute left-2">
      <Check />
    </Radix.ItemIndicator>
  );
  return {
    Content: ({ className, ...props }: ComponentProps<Menu["Content"]>) => (
      <Radix.Portal>
        <Radix.Content sideOffset={4} className={cn(MENU, className)} {...props} />
      </Radix.Portal>
    ),
    SubContent: ({ className, ...props }: ComponentProps<Menu["SubContent"]>) => (
      <Radix.Portal>
        <Radix.SubContent className={cn(MENU, className)} {...props} />
      </Radix.Portal>
    ),
    Item: ({
      className,
      inset,
      variant,
      ...props
    }: ComponentProps<Menu["Item"]> & { inset?: boolean; variant?: "default" | "destructive" }) => (
      <Radix.Item
        className={cn(ITEM, inset && "pl-8", variant === "destructive" && "text-destructive", className)}
        {...props}
      />
    ),
    CheckboxItem: ({ className, children, ...props }: ComponentProps<Menu["CheckboxItem"]>) => (
      <Radix.CheckboxItem className={cn(ITEM, "pl-8", className)} {...props}>
        {tick}
        {children}
      </Radix.CheckboxItem>
    ),
    RadioItem: ({ className, children, ...props }: ComponentProps<Menu["RadioItem"]>) => (
      <Radix.RadioItem className={cn(ITEM, "pl-8", className)} {...props}>
        {tick}
        {children}
      </Radix.RadioItem>
    ),
    SubTrigger: ({ className, children, ...props }: ComponentProps<Menu["SubTrigger"]>) => (
      <Radix.SubTrigger className={cn(ITEM, className)} {...props}>
        {children}
        <ChevronRight className="ml-auto" />
      </Radix.SubTrigger>
    ),
    Label: styled(Radix.Label, GROUP_LABEL),
    Separator: styled(Radix.Separator, RULE),
    Shortcut: styled("span", SHORTCUT),
  };
}
