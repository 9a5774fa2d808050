"use client";

import { Check, ChevronDown } from "lucide-react";
import { Select as Radix } from "radix-ui";
import { Children, type ComponentProps, isValidElement } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { FIELD, GROUP_LABEL, ITEM, MENU, RULE } from "./looks";

type RadixProps = ComponentProps<typeof Radix.Root>;

/** With `<option>` children, `onChange` or a label of its own, it is the browser's own select. */
export function Select({
  className,
  onChange,
  ...props
}: ComponentProps<"select"> & Pick<RadixProps, "onValueChange" | "open" | "onOpenChange">) {
  const hasOptions = Children.toArray(props.children).some(
    (child) => isValidElement(child) && /^opt/.test(String(child.type)),
  );
  if (!hasOptions && (props.onValueChange || !(onChange || props.id || props["aria-label"]))) {
    return <Radix.Root {...(props as RadixProps)} />;
  }
  const { onValueChange, ...native } = props;
  return (
    <select
      className={cn(FIELD, className)}
      onChange={(event) => {
        onChange?.(event);
        onValueChange?.(event.target.value);
      }}
      {...native}
    />
  );
}

export const SelectGroup = Radix.Group;
export const SelectLabel = styled(Radix.Label, GROUP_LABEL);
export const SelectSeparator = styled(Radix.Separator, RULE);

/** A browser that translates the page replaces bare text, which React then fails to remove. An element survives that. */
export function SelectValue({ placeholder, ...props }: ComponentProps<typeof Radix.Value>) {
  return <Radix.Value placeholder={<span>{placeholder}</span>} {...props} />;
}

export function SelectTrigger({
  className,
  children,
  size,
  ...props
}: ComponentProps<typeof Radix.Trigger> & { size?: "sm" | "default" }) {
  return (
    <Radix.Trigger
      className={cn(
        FIELD,
        "flex cursor-pointer items-center justify-between gap-2 data-placeholder:text-muted-foreground *:truncate",
        size === "sm" && "h-8",
        className,
      )}
      {...props}
    >
      {children}
      <ChevronDown className="size-4 shrink-0 text-muted-foreground" />
    </Radix.Trigger>
  );
}

export function SelectContent({ className, children, ...props }: ComponentProps<typeof Radix.Content>) {
  return (
    <Radix.Portal>
      <Radix.Content
        position="popper"
        sideOffset={4}
        className={cn(MENU, "min-w-(--radix-select-trigger-width)", className)}
        {...props}
      >
        <Radix.Viewport>{children}</Radix.Viewport>
      </Radix.Content>
    </Radix.Portal>
  );
}

export function SelectItem({ className, children, ...props }: ComponentProps<typeof Radix.Item>) {
  return (
    <Radix.Item className={cn(ITEM, "justify-between", className)} {...props}>
      <Radix.ItemText>
        <span className="contents">{children}</span>
      </Radix.ItemText>
      <Radix.ItemIndicator>
        <Check />
      </Radix.ItemIndicator>
    </Radix.Item>
  );
}
