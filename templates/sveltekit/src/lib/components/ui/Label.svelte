<script lang="ts">
import type { SvelteHTMLElements } from "svelte/elements";
import { cn } from "#lib/cn.ts";

const look = "text-sm font-medium";

type Props = SvelteHTMLElements["label"];
let { class: className, children, ...props }: Props = $props();
</script>

<label class={cn(look, className)} {...props}>
  {@render children?.()}
</label>
