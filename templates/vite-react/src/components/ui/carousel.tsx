"use client";

import { ArrowLeft, ArrowRight } from "lucide-react";
import { type ComponentProps, createContext, type RefObject, use, useRef } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";
import { Button } from "./button";

const Track = createContext<RefObject<HTMLDivElement | null>>({ current: null });

export function Carousel({ className, ...props }: ComponentProps<"section">) {
  return (
    <Track value={useRef(null)}>
      <section className={cn("relative", className)} {...props} />
    </Track>
  );
}

export function CarouselContent({ className, ...props }: ComponentProps<"div">) {
  return (
    <div
      ref={use(Track)}
      className={cn(
        "flex snap-x snap-mandatory gap-4 overflow-x-auto [scrollbar-width:none] motion-safe:scroll-smooth",
        className,
      )}
      {...props}
    />
  );
}

export const CarouselItem = styled("div", "min-w-0 shrink-0 basis-full snap-start");

function Arrow({ towards, ...props }: ComponentProps<typeof Button> & { towards: number }) {
  const track = use(Track);
  const move = () =>
    track.current?.scrollBy({ left: towards * (track.current.firstElementChild?.clientWidth ?? 0) });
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
