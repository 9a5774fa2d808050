import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { Loaded } from "../ui/states.tsx";
import { useSettled } from "../ui/use-settled.ts";

const PAUSE_MS = 200;
const MAX_NAMES = 20;

type Props = { text: string; paths: string[]; onOpen(path: string, line?: number): void };

/** Files whose name has the text, then the lines that have it. */
export function SearchResults({ text, paths, onOpen }: Props) {
  const { id, head } = useProject().project;
  const wanted = useSettled(text, PAUSE_MS);
  const search = useQuery({
    queryKey: ["search", id, head, wanted],
    queryFn: ({ signal }) => api.editor(id).search(wanted, { signal }),
    placeholderData: keepPreviousData,
  });
  const named = paths.filter((path) => path.toLowerCase().includes(text.toLowerCase())).slice(0, MAX_NAMES);
  return (
    <section aria-label="Search results">
      {named.map((path) => (
        <button key={path} type="button" className="list-item" onClick={() => onOpen(path)}>
          <span className="one-line">{path}</span>
        </button>
      ))}
      <Loaded query={search}>
        {({ matches, truncated }) => (
          <>
            {[...Map.groupBy(matches, ({ path }) => path)].map(([path, lines]) => (
              <div key={path} className="matches">
                <p className="one-line small" title={path}>
                  <strong>{path.split("/").at(-1)}</strong> <span className="muted">{path}</span>
                </p>
                {lines.map(({ line, text: found }) => (
                  <button key={line} type="button" className="list-item" onClick={() => onOpen(path, line)}>
                    <span className="count">{line}</span> <code className="one-line">{found}</code>
                  </button>
                ))}
              </div>
            ))}
            {matches.length + named.length === 0 && <p className="muted small padded">Nothing was found.</p>}
            {truncated && <p className="muted small padded">There are more. Type more of the text.</p>}
          </>
        )}
      </Loaded>
    </section>
  );
}
