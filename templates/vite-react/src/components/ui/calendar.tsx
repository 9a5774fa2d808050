"use client";

import type { ComponentProps } from "react";
import { DayPicker } from "react-day-picker";
import { cn } from "@/lib/cn";
import { buttonVariants } from "./button";

const ARROW = buttonVariants({ variant: "ghost", size: "icon", className: "size-9 [&_svg]:fill-current" });

/** `initialFocus` is the older name of `autoFocus`. */
export function Calendar({
  className,
  classNames,
  initialFocus,
  ...props
}: ComponentProps<typeof DayPicker> & { initialFocus?: boolean }) {
  return (
    <DayPicker
      showOutsideDays
      autoFocus={initialFocus}
      className={cn("w-fit p-3 text-sm", className)}
      classNames={{
        months: "relative flex flex-col gap-4 sm:flex-row",
        month_caption: "grid h-9 place-items-center font-medium",
        nav: "absolute inset-x-0 top-0 flex justify-between",
        button_previous: ARROW,
        button_next: ARROW,
        weekday: "h-9 text-xs font-normal text-muted-foreground",
        day: "rounded-md p-0 text-center",
        day_button: "size-9 cursor-pointer rounded-md hover:bg-foreground/10 disabled:pointer-events-none",
        today: "font-semibold underline underline-offset-4",
        selected: "bg-primary text-primary-foreground!",
        range_middle: "rounded-none opacity-80",
        outside: "text-muted-foreground",
        disabled: "opacity-40",
        hidden: "invisible",
        ...classNames,
      }}
      {...props}
    />
  );
}
