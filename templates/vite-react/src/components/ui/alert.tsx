import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";

const variants = {
  default: "bg-muted",
  success: "border-success/30 bg-success/10 text-success",
  destructive: "border-destructive/30 bg-destructive/10 text-destructive",
};

type AlertProps = ComponentProps<"div"> & { variant?: keyof typeof variants };

export function Alert({ variant = "default", className, ...props }: AlertProps) {
  const classes = cn(
    "rounded-lg border px-4 py-3 text-sm has-[>svg]:pl-11 relative [&>svg]:absolute [&>svg]:top-3.5 [&>svg]:left-4 [&>svg]:size-4",
    variants[variant],
    className,
  );
  return <div role={variant === "destructive" ? "alert" : "status"} className={classes} {...props} />;
}

export const AlertTitle = styled("p", "font-medium");
export const AlertDescription = styled("div", "text-sm");
