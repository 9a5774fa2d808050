import { Slot } from "@radix-ui/react-slot";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

const variants = {
  default: "bg-primary text-primary-foreground shadow-xs hover:bg-primary/90",
  secondary: "bg-secondary text-secondary-foreground hover:bg-secondary/70",
  outline: "border bg-card text-card-foreground shadow-xs hover:bg-accent hover:text-accent-foreground",
  ghost: "hover:bg-accent hover:text-accent-foreground",
  destructive: "bg-destructive text-destructive-foreground shadow-xs hover:bg-destructive/90",
  link: "text-primary underline-offset-4 hover:underline",
};

const sizes = {
  default: "h-10 px-4",
  sm: "h-8 px-3",
  lg: "h-12 px-6 text-base",
  icon: "size-10",
  "icon-sm": "size-8",
  "icon-lg": "size-12",
};

type Look = { variant?: keyof typeof variants; size?: keyof typeof sizes; className?: string };

/** The classes of a button, for a link that should look like one. */
export function buttonVariants({ variant = "default", size = "default", className }: Look = {}): string {
  return cn(
    "inline-flex shrink-0 cursor-pointer items-center justify-center gap-2 whitespace-nowrap rounded-lg",
    "text-sm font-medium transition-colors disabled:pointer-events-none disabled:opacity-50",
    "[&_svg:not([class*='size-'])]:size-4",
    variants[variant],
    sizes[size],
    className,
  );
}

export type ButtonProps = ComponentProps<"button"> & Look & { asChild?: boolean };

export function Button({ variant, size, asChild, className, ...props }: ButtonProps) {
  const Tag = asChild ? Slot : "button";
  return <Tag className={buttonVariants({ variant, size, className })} {...props} />;
}
