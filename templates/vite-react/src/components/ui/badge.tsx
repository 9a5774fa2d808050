import { Slot } from "@radix-ui/react-slot";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

const variants = {
  default: "bg-primary text-primary-foreground",
  secondary: "bg-secondary text-secondary-foreground",
  outline: "border",
  success: "bg-success/10 text-success",
  warning: "bg-warning/10 text-warning",
  destructive: "bg-destructive/10 text-destructive",
};

type Look = { variant?: keyof typeof variants };
export type BadgeProps = ComponentProps<"span"> & Look & { asChild?: boolean };

export function badgeVariants({ variant = "default" }: Look = {}): string {
  return cn(
    "inline-flex items-center gap-1 rounded-full px-2.5 py-0.5 text-xs font-medium",
    variants[variant],
  );
}

export function Badge({ variant, asChild, className, ...props }: BadgeProps) {
  const Tag = asChild ? Slot : "span";
  return <Tag className={cn(badgeVariants({ variant }), className)} {...props} />;
}
