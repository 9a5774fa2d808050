<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look = "rounded-lg bg-muted motion-safe:animate-pulse";

type Props = SvelteHTMLElements["div"];
let { class: className, ...props }: Props = $props();
</script>

<div aria-hidden="true" class={cn(look, className)} {...props}></div>
