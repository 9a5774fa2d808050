"use client";

import { type ComponentProps, createContext, type KeyboardEvent, use, useId, useState } from "react";
import { cn } from "@/lib/cn";

const TabsContext = createContext({ id: "", selected: "", select: (_value: string) => {} });

type TabsProps = Omit<ComponentProps<"div">, "defaultValue"> & {
  value?: string;
  defaultValue?: string;
  onValueChange?: (value: string) => void;
};

export function Tabs({ value, defaultValue = "", onValueChange, ...props }: TabsProps) {
  const id = useId();
  const [ownValue, setOwnValue] = useState(defaultValue);

  function select(next: string) {
    setOwnValue(next);
    onValueChange?.(next);
  }

  return (
    <TabsContext value={{ id, selected: value ?? ownValue, select }}>
      <div {...props} />
    </TabsContext>
  );
}

function moveBetweenTabs(event: KeyboardEvent<HTMLElement>) {
  const tabs = [...event.currentTarget.querySelectorAll<HTMLElement>("[role=tab]:enabled")];
  const current = tabs.indexOf(event.target as HTMLElement);
  const targets: Record<string, number> = {
    ArrowRight: current + 1,
    ArrowLeft: current - 1,
    Home: 0,
    End: -1,
  };
  if (event.key in targets) {
    event.preventDefault();
    const tab = tabs.at(targets[event.key] % tabs.length);
    tab?.focus();
    tab?.click();
  }
}

export function TabsList({ className, ...props }: ComponentProps<"div">) {
  const classes = cn("inline-flex max-w-full gap-1 overflow-x-auto rounded-lg bg-muted p-1", className);
  return <div role="tablist" onKeyDown={moveBetweenTabs} className={classes} {...props} />;
}

export function TabsTrigger({ value, className, ...props }: ComponentProps<"button"> & { value: string }) {
  const { id, selected, select } = use(TabsContext);
  const key = encodeURIComponent(value);
  return (
    <button
      type="button"
      role="tab"
      id={`${id}-tab-${key}`}
      aria-controls={selected === value ? `${id}-panel-${key}` : undefined}
      aria-selected={selected === value}
      tabIndex={selected === value ? 0 : -1}
      onClick={() => select(value)}
      className={cn(
        "inline-flex h-8 cursor-pointer items-center gap-2 whitespace-nowrap rounded-md px-3 text-sm font-medium",
        "text-muted-foreground aria-selected:bg-card aria-selected:text-foreground aria-selected:shadow-xs",
        className,
      )}
      {...props}
    />
  );
}

export function TabsContent({ value, className, ...props }: ComponentProps<"div"> & { value: string }) {
  const { id, selected } = use(TabsContext);
  const key = encodeURIComponent(value);
  if (selected !== value) {
    return null;
  }
  return (
    <div
      role="tabpanel"
      id={`${id}-panel-${key}`}
      aria-labelledby={`${id}-tab-${key}`}
      className={cn("mt-4", className)}
      {...props}
    />
  );
}
