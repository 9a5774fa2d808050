<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look = "inline-flex items-center gap-1 rounded-full px-2.5 py-0.5 text-xs font-medium";
const variants = {
  default: "bg-primary text-primary-foreground",
  secondary: "bg-secondary text-secondary-foreground",
  outline: "border",
  success: "bg-success/10 text-success",
  warning: "bg-warning/10 text-warning",
  destructive: "bg-destructive/10 text-destructive",
};

type Props = SvelteHTMLElements["span"] & { variant?: keyof typeof variants };
let { variant = "default", class: className, children, ...props }: Props = $props();
</script>

<span class={cn(look, variants[variant], className)} {...props}>
  {@render children?.()}
</span>
