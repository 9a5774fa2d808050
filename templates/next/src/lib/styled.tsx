import { type ComponentProps, createElement, type ElementType } from "react";
import { cn } from "./cn";

/** The same element with classes of its own, which the caller's `className` overrides. */
export function styled<Tag extends ElementType>(
  tag: Tag,
  classes: string,
  defaults?: Partial<ComponentProps<Tag>>,
) {
  return function Styled(props: ComponentProps<Tag>) {
    return createElement(tag, { ...defaults, ...props, className: cn(classes, props.className) });
  };
}
