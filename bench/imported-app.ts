// A model-written app with the packages, settings and size of a usual Lovable export.

const RADIX = [
  "accordion",
  "alert-dialog",
  "avatar",
  "checkbox",
  "dialog",
  "dropdown-menu",
  "label",
  "popover",
  "progress",
  "scroll-area",
  "select",
  "separator",
  "slider",
  "slot",
  "switch",
  "tabs",
  "toast",
  "tooltip",
];
const PAGES = ["Home", "Plants", "Beds", "Notes"];
const ICONS = ["Leaf", "Sun", "Droplet", "Sprout", "Flower"];

const manifest = {
  name: "garden",
  private: true,
  type: "module",
  scripts: { build: "tsc --noEmit && vite build" },
  dependencies: {
    ...Object.fromEntries(RADIX.map((name) => [`@radix-ui/react-${name}`, "latest"])),
    "@supabase/supabase-js": "^2.50.0",
    "@tanstack/react-query": "^5.56.2",
    clsx: "^2.1.1",
    "date-fns": "^3.6.0",
    "lucide-react": "^0.462.0",
    react: "^18.3.1",
    "react-dom": "^18.3.1",
    "react-router-dom": "^6.26.2",
    recharts: "^2.12.7",
    "tailwind-merge": "^2.5.2",
    "tailwindcss-animate": "^1.0.7",
  },
  devDependencies: {
    "@types/react": "^18.3.3",
    "@types/react-dom": "^18.3.0",
    "@vitejs/plugin-react-swc": "^3.5.0",
    autoprefixer: "^10.4.20",
    postcss: "^8.4.47",
    tailwindcss: "^3.4.17",
    typescript: "^5.5.3",
    vite: "^5.4.1",
  },
};

export function card(index, title = `Card ${index}`) {
  const icon = ICONS[index % ICONS.length];
  return `import * as Progress from "@radix-ui/react-progress";
import { clsx } from "clsx";
import { format } from "date-fns";
import { ${icon} } from "lucide-react";

export function Card${index}({ isDue }: { isDue: boolean }) {
  return (
    <section className={clsx("rounded-lg border p-${(index % 6) + 1} shadow-sm animate-in fade-in", isDue && "bg-primary/10")}>
      <h2 className="flex items-center gap-2 text-lg font-semibold"><${icon} aria-hidden />${title}</h2>
      <p className="text-sm text-gray-700">Sown on {format(new Date(2025, 2, ${(index % 28) + 1}), "d MMMM")}</p>
      <Progress.Root value={${index}} aria-label="Growth" className="h-2 bg-primary" />
    </section>
  );
}
`;
}

function page(name, indexes) {
  return `import { Line, LineChart } from "recharts";
${indexes.map((index) => `import { Card${index} } from "@/components/Card${index}";`).join("\n")}

export default function ${name}() {
  return (
    <main className="container grid gap-4 md:grid-cols-3">
      <h1 className="text-3xl">${name}</h1>
      <LineChart width={300} height={100} data={[{ y: 1 }, { y: 3 }]}><Line dataKey="y" isAnimationActive={false} /></LineChart>
      ${indexes.map((index) => `<Card${index} isDue={${index % 3 === 0}} />`).join("\n      ")}
    </main>
  );
}
`;
}

export function importedApp(components) {
  const indexes = Array.from({ length: components }, (_, index) => index);
  const pathOf = (name) => (name === "Home" ? "/" : `/${name.toLowerCase()}`);
  const compilerOptions = {
    target: "es2020",
    module: "esnext",
    moduleResolution: "bundler",
    jsx: "react-jsx",
    skipLibCheck: true,
    types: ["vite/client"],
    paths: { "@/*": ["./src/*"] },
  };
  return {
    "package.json": JSON.stringify(manifest),
    "tsconfig.json": JSON.stringify({ compilerOptions, include: ["src"] }),
    "vite.config.js": `import react from "@vitejs/plugin-react-swc";\nexport default { plugins: [react()], resolve: { alias: { "@": "/src" } } };`,
    "postcss.config.js": "export default { plugins: { tailwindcss: {}, autoprefixer: {} } };",
    "tailwind.config.cjs": `module.exports = { content: ["./src/**/*.tsx"], theme: { extend: { colors: { primary: "#15803d" } } }, plugins: [require("tailwindcss-animate")] };`,
    "index.html":
      '<!doctype html><html lang="en"><head><title>Garden</title></head><body><div id="root"></div><script type="module" src="/src/main.tsx"></script></body></html>',
    "src/index.css":
      "@tailwind base;\n@tailwind components;\n@tailwind utilities;\nbody { @apply bg-white; }",
    "src/main.tsx": `import { createClient } from "@supabase/supabase-js";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes } from "react-router-dom";
${PAGES.map((name) => `import ${name} from "@/pages/${name}";`).join("\n")}
import "./index.css";

export const supabase = createClient(import.meta.env.VITE_SUPABASE_URL, import.meta.env.VITE_SUPABASE_ANON_KEY);
createRoot(document.getElementById("root")!).render(
  <QueryClientProvider client={new QueryClient()}><BrowserRouter>
    <nav>${PAGES.map((name) => `<Link to="${pathOf(name)}">${name}</Link>`).join("")}</nav>
    <Routes>${PAGES.map((name) => `<Route path="${pathOf(name)}" element={<${name} />} />`).join("")}</Routes>
  </BrowserRouter></QueryClientProvider>,
);`,
    ...Object.fromEntries(indexes.map((index) => [`src/components/Card${index}.tsx`, card(index)])),
    ...Object.fromEntries(
      PAGES.map((name, at) => [
        `src/pages/${name}.tsx`,
        page(
          name,
          indexes.filter((index) => index % PAGES.length === at),
        ),
      ]),
    ),
  };
}
