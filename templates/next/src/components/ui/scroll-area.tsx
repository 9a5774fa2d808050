import { styled } from "@/lib/styled";

export const ScrollArea = styled(
  "div",
  "overflow-auto [scrollbar-color:var(--input)_transparent] [scrollbar-width:thin]",
);

/** The browser draws the bars, in both directions. */
export function ScrollBar(_props: { orientation?: "vertical" | "horizontal"; className?: string }) {
  return null;
}
