"use client";

import { ArrowLeft, ArrowRight } from "lucide-react";
import { type ComponentProps, createContext, type RefObject, use, useRef } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { Button } from "./button";

type Options = { align?: keyof typeof ALIGNMENTS; loop?: boolean };

const ALIGNMENTS = { start: "*:snap-start", center: "*:snap-center", end: "*:snap-end" };
const Track = createContext<Options & { track: RefObject<HTMLDivElement | null> }>({
  track: { current: null },
});

export function Carousel({ opts, className, ...props }: ComponentProps<"section"> & { opts?: Options }) {
  return (
    <Track value={{ ...opts, track: useRef(null) }}>
      <section className={cn("relative", className)} {...props} />
    </Track>
  );
}

export function CarouselContent({ className, ...props }: ComponentProps<"div">) {
  const { track, align = "start" } = use(Track);
  return (
    <div
      ref={track}
      className={cn(
        "-ml-4 flex snap-x snap-mandatory overflow-x-auto [scrollbar-width:none] motion-safe:scroll-smooth",
        ALIGNMENTS[align],
        className,
      )}
      {...props}
    />
  );
}

export const CarouselItem = styled("div", "min-w-0 shrink-0 basis-full pl-4");

function Arrow({ towards, ...props }: ComponentProps<typeof Button> & { towards: number }) {
  const { track, loop } = use(Track);
  function move() {
    const { scrollLeft = 0, scrollWidth = 0, clientWidth = 0, firstElementChild } = track.current ?? {};
    const room = towards > 0 ? scrollWidth - clientWidth - scrollLeft : scrollLeft;
    const distance = loop && room < 1 ? -scrollWidth : (firstElementChild?.clientWidth ?? 0);
    track.current?.scrollBy({ left: towards * distance });
  }
  return <Button type="button" variant="outline" size="icon" onClick={move} {...props} />;
}

const PLACE = "absolute top-1/2 -translate-y-1/2 rounded-full";

export function CarouselPrevious({ className, ...props }: ComponentProps<typeof Button>) {
  return (
    <Arrow towards={-1} aria-label="Previous" className={cn(PLACE, "left-2", className)} {...props}>
      <ArrowLeft />
    </Arrow>
  );
}

export function CarouselNext({ className, ...props }: ComponentProps<typeof Button>) {
  return (
    <Arrow towards={1} aria-label="Next" className={cn(PLACE, "right-2", className)} {...props}>
      <ArrowRight />
    </Arrow>
  );
}
