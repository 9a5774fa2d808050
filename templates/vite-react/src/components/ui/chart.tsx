"use client";

import {
  type ComponentProps,
  type ComponentType,
  createContext,
  type ReactElement,
  type ReactNode,
  use,
} from "react";
import { Legend, ResponsiveContainer, Tooltip } from "recharts";
import { cn } from "@/lib/cn";
import { PANEL } from "./looks";

/** Each key's colour becomes `var(--color-<key>)` inside the chart. */
export type ChartConfig = Record<string, { label?: ReactNode; color?: string; icon?: ComponentType }>;

type Entry = {
  dataKey?: unknown;
  name?: unknown;
  value?: unknown;
  color?: string;
  payload?: Record<string, unknown>;
};
type Content = { payload?: readonly Entry[]; nameKey?: string; className?: string };

const Config = createContext<ChartConfig>({});

export const ChartTooltip = Tooltip;
export const ChartLegend = Legend;

export function ChartContainer({
  config,
  className,
  style,
  children,
  ...props
}: ComponentProps<"div"> & { config: ChartConfig; children: ReactElement }) {
  const colours = Object.fromEntries(
    Object.entries(config).map(([key, { color }]) => [`--color-${key}`, color]),
  );
  return (
    <Config value={config}>
      <div
        style={{ ...colours, ...style }}
        className={cn(
          "aspect-video w-full min-w-0 overflow-hidden text-xs [&_.recharts-cartesian-grid_line]:stroke-border [&_text]:fill-muted-foreground",
          className,
        )}
        {...props}
      >
        <ResponsiveContainer initialDimension={{ width: 320, height: 180 }}>{children}</ResponsiveContainer>
      </div>
    </Config>
  );
}

function Series({ entry, nameKey, name }: { entry: Entry; nameKey?: string; name: unknown }) {
  const config = use(Config);
  const key = String((nameKey && entry.payload?.[nameKey]) ?? name);
  return (
    <span className="flex items-center gap-1.5">
      <span
        className="size-2.5 rounded-xs"
        style={{ background: entry.color ?? String(entry.payload?.fill) }}
      />
      {config[key]?.label ?? key}
    </span>
  );
}

export function ChartTooltipContent({
  active,
  payload = [],
  label,
  hideLabel,
  labelFormatter,
  formatter,
  nameKey,
  className,
}: Content & {
  active?: boolean;
  label?: string | number;
  hideLabel?: boolean;
  hideIndicator?: boolean;
  labelKey?: string;
  formatter?: (value: number, name: string) => ReactNode;
  indicator?: "dot" | "line" | "dashed";
  labelFormatter?: (label: string) => ReactNode;
}) {
  return (
    active && (
      <div className={cn(PANEL, "grid gap-1 px-3 py-2", className)}>
        {!hideLabel && <strong>{labelFormatter?.(String(label)) ?? label}</strong>}
        {payload.map((entry) => (
          <div key={String(entry.name)} className="flex justify-between gap-4">
            <Series entry={entry} nameKey={nameKey} name={entry.name} />
            <span className="font-medium tabular-nums">
              {formatter?.(Number(entry.value), String(entry.name)) ?? entry.value?.toLocaleString()}
            </span>
          </div>
        ))}
      </div>
    )
  );
}

export function ChartLegendContent({ payload = [], nameKey, className }: Content) {
  return (
    <div className={cn("flex flex-wrap justify-center gap-4 pt-3", className)}>
      {payload.map((entry) => (
        <Series key={String(entry.value)} entry={entry} nameKey={nameKey} name={entry.value} />
      ))}
    </div>
  );
}
