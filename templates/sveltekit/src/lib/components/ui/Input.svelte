<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look =
  "h-10 w-full min-w-0 rounded-lg border border-input bg-card px-3 text-base text-card-foreground shadow-xs placeholder:text-muted-foreground focus-visible:outline-offset-0 disabled:opacity-50 aria-invalid:border-destructive sm:text-sm";

type Props = SvelteHTMLElements["input"];
let { value = $bindable(), class: className, ...props }: Props = $props();
</script>

<input bind:value class={cn(look, className)} {...props} />
