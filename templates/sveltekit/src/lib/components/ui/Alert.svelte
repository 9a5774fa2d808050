<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look = "rounded-lg border px-4 py-3 text-sm";
const variants = {
  default: "bg-muted",
  success: "border-success/30 bg-success/10 text-success",
  destructive: "border-destructive/30 bg-destructive/10 text-destructive",
};

type Props = SvelteHTMLElements["div"] & { variant?: keyof typeof variants };
let { variant = "default", class: className, children, ...props }: Props = $props();
</script>

<div role={variant === "destructive" ? "alert" : "status"} class={cn(look, variants[variant], className)} {...props}>
  {@render children?.()}
</div>
