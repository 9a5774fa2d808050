// @tags quick
import { expect, test } from "vitest";
import { hookOrderFaults } from "../../src/gates/hook-order.ts";
import { outlineSources } from "../../src/preview/vite/outline.ts";
import { Sources } from "../../src/preview/vite/sources.ts";

const HOOKS = `export const useUser = () => useContext(Account);
export function useNotes() { return useQuery({ queryKey: ["notes"] }); }`;

function faultsIn(body: string) {
  const page = `import { useNotes, useUser } from "./hooks";\nexport default function Page({ id }) {\n${body}\n}`;
  const files = new Map([
    ["src/Page.tsx", Buffer.from(page)],
    ["src/hooks.ts", Buffer.from(HOOKS)],
  ]);
  const sources = new Sources(files, { dirs: [], importable: [], extra: [], refused: [] });
  return hookOrderFaults(outlineSources(sources, []).symbols);
}

test.each([
  ["a state", "const [row, setRow] = useState(); if (!row) return null;", "React.useEffect(() => {});"],
  [
    "a loading flag",
    "const { isLoading } = useNotes(); if (isLoading) { return <p />; }",
    "useMemo(sum, []);",
  ],
  ["a query", "const { data: page } = useQuery({}); if (!page) return null;", "const notes = useNotes();"],
])("a hook after a return that depends on %s is a fault", (_, start, late) => {
  expect(faultsIn(`${start}\n${late}`)).toEqual([
    { file: "src/Page.tsx", line: 4, message: expect.stringContaining("before the first return") },
  ]);
});

test.each([
  ["hooks come first", "const [a, setA] = useState(); useEffect(run); if (!a) return null; return <p />;"],
  ["the return depends on a prop", "const [a, setA] = useState(); if (!id) return null; useEffect(run);"],
  ["the flag is a context's", "const { isLoading } = useUser(); if (isLoading) return null; useEffect(run);"],
  ["the state has no setter", "const [a] = useState(read); if (!a) return null; useEffect(run);"],
  ["the late hook only reads a context", "const [a, setA] = useState(); if (!a) return null; useUser();"],
  [
    "the return is a handler's",
    "const [a, setA] = useState(); const go = () => { if (a) return; }; useRef();",
  ],
  [
    "a handler is named like a hook",
    "const [a, setA] = useState(); if (a) return null; const go = () => useMemo();",
  ],
])("there is no fault if %s", (_, body) => {
  expect(faultsIn(body)).toEqual([]);
});
