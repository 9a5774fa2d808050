<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look = "rounded-xl border bg-card p-6 text-card-foreground shadow-xs";

type Props = SvelteHTMLElements["div"];
let { class: className, children, ...props }: Props = $props();
</script>

<div class={cn(look, className)} {...props}>
  {@render children?.()}
</div>
