const PAGES = ["", "projects", "reports", "settings"];
const ICONS = ["Activity", "Bell", "Calendar", "Folder", "Heart", "Inbox", "Star", "Users"];
const WIDGETS = Array.from({ length: 12 }, (_, index) => index);

type Files = Record<string, string>;

function pagesOf(page: (route: string, widgets: number[]) => [string, string]): Files {
  const share = (position: number) => WIDGETS.filter((index) => index % PAGES.length === position);
  return Object.fromEntries(PAGES.map((route, position) => page(route && `${route}/`, share(position))));
}

/** Four pages and twelve components that use the UI kit, icons and the Supabase client. */
export function nextApp(edit = ""): Files {
  const widget = (index: number) => `"use client";
import { ${ICONS[index % ICONS.length]} as Icon } from "lucide-react";
import { useState } from "react";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { supabase } from "@/lib/supabase";

export function Widget${index}() {
  const [count, setCount] = useState(0);
  return (
    <Card className="min-h-${20 + index} p-6">
      <h2><Icon /> Widget ${index} ${index === 0 ? edit : ""}</h2>
      <Button onClick={() => supabase.auth.getSession().then(() => setCount(count + 1))}>{count}</Button>
    </Card>
  );
}`;
  return {
    ...Object.fromEntries(WIDGETS.map((index) => [`src/components/Widget${index}.tsx`, widget(index)])),
    ...pagesOf((route, widgets) => [
      `src/app/${route}page.tsx`,
      `${widgets.map((index) => `import { Widget${index} } from "@/components/Widget${index}";`).join("\n")}
export default function Page() {
  return <main>${widgets.map((index) => `<Widget${index} />`).join("")}</main>;
}`,
    ]),
  };
}

/** The same app in Svelte. */
export function svelteKitApp(edit = ""): Files {
  const widget = (index: number) => `<script lang="ts">
  import Icon from "@lucide/svelte/icons/${ICONS[index % ICONS.length]?.toLowerCase()}";
  import Button from "#lib/components/ui/Button.svelte";
  import Card from "#lib/components/ui/Card.svelte";
  import { supabase } from "#lib/supabase.ts";

  let count = $state(0);
</script>

<Card class="min-h-${20 + index}">
  <h2><Icon /> Widget ${index} ${index === 0 ? edit : ""}</h2>
  <Button onclick={() => supabase.auth.getSession().then(() => count++)}>{count}</Button>
</Card>`;
  return {
    ...Object.fromEntries(
      WIDGETS.map((index) => [`src/lib/components/Widget${index}.svelte`, widget(index)]),
    ),
    ...pagesOf((route, widgets) => [
      `src/routes/${route}+page.svelte`,
      `<script lang="ts">
${widgets.map((index) => `import Widget${index} from "#lib/components/Widget${index}.svelte";`).join("\n")}
</script>
<main>${widgets.map((index) => `<Widget${index} />`).join("")}</main>`,
    ]),
  };
}
