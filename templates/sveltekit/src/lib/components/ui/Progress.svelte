<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look =
  "block h-2 w-full appearance-none overflow-hidden rounded-full bg-secondary [&::-moz-progress-bar]:bg-primary [&::-webkit-progress-bar]:bg-secondary [&::-webkit-progress-value]:bg-primary";

type Props = SvelteHTMLElements["progress"];
let { class: className, ...props }: Props = $props();
</script>

<progress max={100} class={cn(look, className)} {...props}></progress>
