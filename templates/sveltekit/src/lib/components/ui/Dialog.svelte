<!-- A modal on the native element, which traps focus, closes on Escape and gives focus back. -->
<script lang="ts">
import X from "@lucide/svelte/icons/x";
import type { Snippet } from "svelte";
import { cn } from "#lib/cn.ts";
import Button from "./Button.svelte";

type Props = { open: boolean; title: string; description?: string; class?: string; children?: Snippet };
let { open = $bindable(), title, description, class: className, children }: Props = $props();
const id = $props.id();
</script>

<dialog
  {@attach (dialog) => (open ? dialog.showModal() : dialog.close())}
  closedby="any"
  aria-labelledby="{id}-title"
  aria-describedby={description && `${id}-description`}
  onclose={() => (open = false)}
  class={cn(
    "m-auto w-[calc(100%-2rem)] max-w-lg rounded-2xl border bg-card p-6 text-card-foreground shadow-xl",
    "backdrop:bg-black/50 backdrop:backdrop-blur-xs",
    className,
  )}
>
  <header class="mb-5 space-y-1 pr-8">
    <h2 id="{id}-title" class="text-lg font-semibold tracking-tight">{title}</h2>
    {#if description}
      <p id="{id}-description" class="text-sm text-muted-foreground">{description}</p>
    {/if}
  </header>
  {#if open}
    {@render children?.()}
  {/if}
  <Button
    type="button"
    variant="ghost"
    size="icon"
    aria-label="Close"
    class="absolute top-3 right-3"
    onclick={() => (open = false)}
  >
    <X />
  </Button>
</dialog>
