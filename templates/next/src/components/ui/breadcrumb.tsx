import { Slot } from "@radix-ui/react-slot";
import { ChevronRight } from "lucide-react";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";

export const Breadcrumb = styled("nav", "", { "aria-label": "Breadcrumb" });
export const BreadcrumbList = styled("ol", "flex flex-wrap items-center gap-2 text-sm text-muted-foreground");
export const BreadcrumbItem = styled("li", "inline-flex items-center gap-1.5");
export const BreadcrumbPage = styled("span", "text-foreground", { "aria-current": "page" });
export const BreadcrumbSeparator = styled("li", "[&>svg]:size-3.5", {
  "aria-hidden": true,
  children: <ChevronRight />,
});

export const BreadcrumbEllipsis = styled("span", "", { "aria-hidden": true, children: "…" });

export function BreadcrumbLink({
  asChild,
  className,
  ...props
}: ComponentProps<"a"> & { asChild?: boolean }) {
  const Tag = asChild ? Slot : "a";
  return <Tag className={cn("hover:text-foreground", className)} {...props} />;
}
