import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { FileQuestionMark } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { api, useAction } from "../api.ts";
import { Empty, Loaded, Problem } from "../ui/states.tsx";
import { useStored } from "../ui/use-stored.ts";
import { useWindowEvent } from "../ui/use-window-event.ts";

const Editor = lazy(() => import("./editor.tsx"));

type Props = { projectId: string; head: string; path: string; isProtected: boolean };

/** An unsaved edit, and the commit that it began from. */
type Edit = { base: string; text: string };

function decode(bytes: Uint8Array): string | null {
  try {
    // The byte order mark stays in the text, so that a save keeps it.
    return bytes.includes(0)
      ? null
      : new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return null;
  }
}

export function OpenFile({ projectId, head, path, isProtected }: Props) {
  const storageKey = `edit:${projectId}:${path}`;
  const [stored, store] = useStored(storageKey);
  const edit: Edit | undefined = stored ? JSON.parse(stored) : undefined;
  const [discards, setDiscards] = useState(0);
  const commit = edit?.base ?? head;
  const file = useQuery({
    queryKey: ["file", projectId, commit, path],
    queryFn: async () => ({ commit, text: decode(await api.file(projectId, path, commit)) }),
    placeholderData: keepPreviousData,
    staleTime: Number.POSITIVE_INFINITY,
  });
  const save = useAction(async ({ base, text }: Edit) => {
    const saved = await api.saveFile(projectId, path, text, base);
    // What was typed during the save stays, as an edit of the new commit.
    const latest: Partial<Edit> = JSON.parse(sessionStorage.getItem(storageKey) || "{}");
    store(
      latest.text !== undefined && latest.text !== text
        ? JSON.stringify({ base: saved.commit ?? base, text: latest.text })
        : "",
    );
    return saved;
  });

  useWindowEvent("keydown", (event) => {
    if (event.key === "s" && (event.metaKey || event.ctrlKey)) {
      event.preventDefault();
      if (edit && !save.isPending) {
        save.mutate(edit);
      }
    }
  });

  function discard() {
    store("");
    save.reset();
    setDiscards(discards + 1);
  }

  const [syntaxError] = save.data?.syntaxErrors ?? [];
  return (
    <div className="detail">
      <div className="pane-bar">
        <code className="grow one-line">{path}</code>
        {isProtected && <span className="badge">Protected</span>}
        {save.data?.commit && !edit && (
          <span className="badge good">Committed as {save.data.commit.slice(0, 7)}</span>
        )}
        {edit && (
          <button type="button" className="button quiet" onClick={discard}>
            Discard
          </button>
        )}
        <button
          type="button"
          className="button primary"
          disabled={!edit || save.isPending}
          onClick={() => edit && save.mutate(edit)}
        >
          Save
        </button>
      </div>
      <Problem
        error={
          save.error ??
          (syntaxError && `Saved, with an error on line ${syntaxError.line}: ${syntaxError.message}`)
        }
      />
      <Loaded query={file}>
        {(opened) =>
          opened.text === null ? (
            <Empty icon={FileQuestionMark} title="This file is not text" />
          ) : (
            <Suspense>
              <Editor
                key={`${opened.commit}:${discards}`}
                path={path}
                initialText={edit?.text ?? opened.text}
                isReadOnly={isProtected}
                onChange={(text) => store(JSON.stringify({ base: opened.commit, text }))}
              />
            </Suspense>
          )
        }
      </Loaded>
    </div>
  );
}
