import { appWith } from "../../preview/apps.ts";

const IMPORTS = `import { useEffect, useState } from "react";
import { Link, Navigate, useNavigate, useParams, useSearchParams } from "react-router";
import { toast } from "sonner";
import { Dialog, DialogContent, DialogTitle, DialogTrigger } from "@/components/ui/dialog";`;

/** An app with a page for each entry: its path, and the body of its component. Each has a file of its own. */
export function appOfPages(pages: Record<string, string>, more = {}) {
  const all = Object.entries(pages).map(([path, body], index) => ({ path, body, name: `Page${index}` }));
  const files = all.map(({ name, body }) => [
    `src/components/${name}.tsx`,
    `${IMPORTS}\n${body.includes("<Calendar") ? 'import { Calendar } from "@/components/ui/calendar";' : ""}${body.includes("supabase") ? 'import { supabase } from "@/lib/supabase";' : ""}
export function ${name}() {\n${body}\n}`,
  ]);
  return appWith({
    ...Object.fromEntries(files),
    "src/App.tsx": `import { Route, Routes } from "react-router";
import { Toaster } from "sonner";
${all.map(({ name }) => `import { ${name} } from "@/components/${name}";`).join("\n")}
export default () => <><Toaster /><Routes>${pages["/"] ? "" : '<Route path="/" element={<h1>Start</h1>} />'}
${all.map(({ path, name }) => `<Route path="${path}" element={<${name} />} />`).join("\n")}</Routes></>;`,
    ...more,
  });
}

export const faultsByRoute = ({ use }) =>
  Object.fromEntries(
    [...Map.groupBy(use.faults, ({ route }) => route)].map(([route, faults]) => [
      route,
      faults.map(({ message }) => message).join("\n"),
    ]),
  );
