import { FilePlus, FolderTree, Pencil, Trash2, X } from "lucide-react";
import { useState } from "react";
import { useLocation, useSearchParams } from "react-router";
import type { FileList } from "../../api/client.ts";
import { useFiles } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Loaded } from "../ui/states.tsx";
import { useStored } from "../ui/stored.ts";
import { useUnsavedPaths } from "./edits.ts";
import { type FileAction, FileDialog } from "./file-dialog.tsx";
import { FileTree, type TreeFile, UnsavedMark } from "./file-tree.tsx";
import { OpenFile } from "./open-file.tsx";
import { SearchResults } from "./search-results.tsx";

const LIKELY_ENTRY = /(^|\/)(App|\+?page)\.\w+$/;

type Tabs = { paths: string[]; active?: string };

/** A file that was deleted under an unsaved edit stays listed, so that the edit can still be saved. */
function withUnsaved(committed: FileList["files"], unsaved: string[]): Map<string, TreeFile> {
  const files = [...unsaved.map((path) => ({ path, protected: false })), ...committed];
  const marked = files.map(
    (file) => [file.path, { ...file, isUnsaved: unsaved.includes(file.path) }] as const,
  );
  return new Map(marked.sort(([a], [b]) => (a < b ? -1 : Number(a > b))));
}

function Files({ committed }: { committed: FileList["files"] }) {
  const { id } = useProject().project;
  const [parameters, setParameters] = useSearchParams();
  const { key: visit } = useLocation();
  const [stored = { paths: [] }, setStored] = useStored<Tabs>(`project:${id}:tabs`);
  const [search, setSearch] = useState("");
  const [action, setAction] = useState<FileAction>();
  const [isBrowsing, setBrowsing] = useState(false);
  const files = withUnsaved(committed, useUnsavedPaths(id));
  const paths = [...files.keys()];

  const wanted = [
    parameters.get("file"),
    stored.active,
    ...stored.paths,
    paths.find((path) => LIKELY_ENTRY.test(path)),
    paths[0],
  ];
  const active = wanted.find((path) => path && files.has(path)) ?? "";
  const tabs = [...new Set([...stored.paths, active])].filter((path) => files.has(path));
  const line = Number(parameters.get("line"));

  function open(path: string, at?: number, others = tabs) {
    setBrowsing(false);
    setStored({ paths: [...new Set([...others, path])], active: path });
    setParameters({ file: path, ...(at && { line: String(at) }) }, { replace: true });
  }

  function close(path: string) {
    const others = tabs.filter((other) => other !== path);
    open(path === active ? (others[Math.max(0, tabs.indexOf(path) - 1)] ?? "") : active, undefined, others);
  }

  return (
    <div className="split code" data-browsing={isBrowsing}>
      <nav className="sidebar file-tree" aria-label="Files">
        <div className="row sidebar-tools">
          <input
            type="search"
            className="grow"
            aria-label="Search the project"
            placeholder="Search"
            maxLength={200}
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
          <IconButton icon={FilePlus} label="New file" onClick={() => setAction("new")} />
        </div>
        {search ? (
          <SearchResults text={search} paths={paths} onOpen={open} />
        ) : (
          <FileTree files={[...files.values()]} selected={active} onSelect={open} />
        )}
      </nav>
      <div className="detail">
        <nav className="file-tabs" aria-label="Open files">
          <button type="button" className="button quiet narrow-only" onClick={() => setBrowsing(true)}>
            <FolderTree aria-hidden /> Files
          </button>
          {tabs.map((path) => (
            <span key={path} className="file-tab" data-active={path === active}>
              <button type="button" title={path} aria-current={path === active} onClick={() => open(path)}>
                {path.split("/").at(-1)} {files.get(path)?.isUnsaved && <UnsavedMark />}
              </button>
              {tabs.length > 1 && <IconButton icon={X} label={`Close ${path}`} onClick={() => close(path)} />}
            </span>
          ))}
        </nav>
        <OpenFile
          key={active}
          path={active}
          isProtected={files.get(active)?.protected ?? true}
          jump={line > 0 ? { line, visit } : undefined}
          onJump={(at) => open(active, at)}
        >
          <IconButton icon={Pencil} label="Rename this file" onClick={() => setAction("rename")} />
          <IconButton icon={Trash2} label="Delete this file" onClick={() => setAction("delete")} />
        </OpenFile>
      </div>
      {action && (
        <FileDialog
          action={action}
          path={active}
          paths={paths}
          onDone={(path) => (path ? open(path) : close(active))}
          onClose={() => setAction(undefined)}
        />
      )}
    </div>
  );
}

export function CodePane() {
  return <Loaded query={useFiles(useProject().project)}>{(files) => <Files committed={files} />}</Loaded>;
}
