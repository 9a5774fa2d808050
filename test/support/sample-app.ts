const PAGES = ["Overview", "Projects", "Reports", "Settings"];
const ICONS = ["Activity", "Bell", "Calendar", "Folder", "Heart", "Inbox", "Star", "Users"];

function widget(index: number, hasControls: boolean): string {
  const icon = ICONS[index % ICONS.length];
  return `import { ${icon} } from "lucide-react";
import { useState } from "react";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Card, CardContent, CardHeader, CardTitle } from "@/components/ui/card";

type Task = { id: number; title: string; done: boolean };

export function Widget${index}({ heading }: { heading: string }) {
  const [tasks, setTasks] = useState<Task[]>([{ id: 1, title: "Task ${index}", done: false }]);
  const open = tasks.filter((task) => !task.done).length;

  function add() {
    setTasks([...tasks, { id: tasks.length + 1, title: \`Task \${tasks.length + 1}\`, done: false }]);
  }

  return (
    <Card className="min-h-${20 + (index % 40)}">
      <CardHeader className="flex-row items-center justify-between">
        <CardTitle className="flex items-center gap-2">
          <${icon} className="size-5 text-primary" aria-hidden /> {heading} ${index}
        </CardTitle>
        <Badge variant="secondary">{open} open</Badge>
      </CardHeader>
      <CardContent className="space-y-3">
        <ul className="divide-y text-sm">
          {tasks.map((task) => (
            <li key={task.id} className="py-2">{task.title}</li>
          ))}
        </ul>
        ${hasControls ? '<Button size="sm" onClick={add}>Add a task</Button>' : "<p>{typeof add} {Button.length}</p>"}
      </CardContent>
    </Card>
  );
}
`;
}

function page(name: string, widgets: number[]): string {
  return `${widgets.map((index) => `import { Widget${index} } from "@/components/Widget${index}";`).join("\n")}

export function ${name}() {
  return (
    <main className="mx-auto grid max-w-5xl gap-4 p-6 md:grid-cols-3">
      <h1 className="col-span-full text-2xl font-semibold">${name}</h1>
${widgets.map((index) => `      <Widget${index} heading="${name}" />`).join("\n")}
    </main>
  );
}
`;
}

function app(): string {
  const path = (name: string) => (name === PAGES[0] ? "/" : `/${name.toLowerCase()}`);
  return `import { Link, Route, Routes } from "react-router";
${PAGES.map((name) => `import { ${name} } from "@/pages/${name}";`).join("\n")}

export default function App() {
  return (
    <>
      <nav className="flex gap-4 border-b p-4">
${PAGES.map((name) => `        <Link to="${path(name)}">${name}</Link>`).join("\n")}
      </nav>
      <Routes>
${PAGES.map((name) => `        <Route path="${path(name)}" element={<${name} />} />`).join("\n")}
      </Routes>
    </>
  );
}
`;
}

/** A sound `vite-react` app of exactly `fileCount` files (at least 5): App.tsx, four routes and widgets. */
export function sampleApp(fileCount: number, { hasControls = true } = {}): Record<string, string> {
  const widgets = Array.from({ length: fileCount - PAGES.length - 1 }, (_, index) => index);
  const files: Record<string, string> = {};
  for (const index of widgets) {
    files[`src/components/Widget${index}.tsx`] = widget(index, hasControls);
  }
  for (const [position, name] of PAGES.entries()) {
    const own = widgets.filter((index) => index % PAGES.length === position);
    files[`src/pages/${name}.tsx`] = page(name, own);
  }
  files["src/App.tsx"] = app();
  return files;
}
