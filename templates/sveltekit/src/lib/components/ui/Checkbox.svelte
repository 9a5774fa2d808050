<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look = "size-4 shrink-0 cursor-pointer accent-primary disabled:opacity-50";

type Props = SvelteHTMLElements["input"];
let { checked = $bindable(), class: className, ...props }: Props = $props();
</script>

<input type="checkbox" bind:checked class={cn(look, className)} {...props} />
