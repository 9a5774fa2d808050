import { ChevronLeft, ChevronRight } from "lucide-react";
import type { ComponentProps } from "react";
import { styled } from "@/lib/styled";
import { type Button, buttonVariants } from "./button";

type LinkProps = ComponentProps<"a"> & Pick<ComponentProps<typeof Button>, "size"> & { isActive?: boolean };

export const Pagination = styled("nav", "flex justify-center", { "aria-label": "Pages" });
export const PaginationContent = styled("ul", "flex flex-wrap items-center gap-1");
export const PaginationItem = styled("li", "");
export const PaginationEllipsis = styled("span", "px-2 text-muted-foreground", {
  "aria-hidden": true,
  children: "…",
});

export function PaginationLink({ isActive, size = "icon", className, ...props }: LinkProps) {
  return (
    <a
      aria-current={isActive ? "page" : undefined}
      className={buttonVariants({ variant: isActive ? "outline" : "ghost", size, className })}
      {...props}
    />
  );
}

export const PaginationPrevious = styled(PaginationLink, "", {
  "aria-label": "Previous page",
  children: <ChevronLeft />,
});
export const PaginationNext = styled(PaginationLink, "", {
  "aria-label": "Next page",
  children: <ChevronRight />,
});
