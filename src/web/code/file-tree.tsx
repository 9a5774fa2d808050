import { FileCode, Folder, Lock } from "lucide-react";
import { Disclosure } from "../ui/disclosure.tsx";

export type TreeFile = { path: string; protected: boolean; isUnsaved: boolean };

type Props = { files: TreeFile[]; prefix?: string; selected: string; onSelect(path: string): void };

export function UnsavedMark() {
  return <span className="dot warn" role="img" aria-label="unsaved" title="Not saved yet" />;
}

export function FileTree({ files, prefix = "", selected, onSelect }: Props) {
  const nameIn = (path: string) => path.slice(prefix.length);
  const folders = Map.groupBy(
    files.filter(({ path }) => nameIn(path).includes("/")),
    ({ path }) => nameIn(path).split("/")[0],
  );
  return (
    <ul className="plain">
      {[...folders].map(([name, inside]) => {
        const folder = `${prefix}${name}/`;
        const hasUnsaved = inside.some(({ isUnsaved }) => isUnsaved);
        const summary = (
          <>
            <Folder aria-hidden /> <span className="grow one-line">{name}</span>
            {hasUnsaved && <UnsavedMark />}
          </>
        );
        return (
          <li key={folder}>
            <Disclosure summary={summary} startsOpen={hasUnsaved || selected.startsWith(folder)}>
              {() => <FileTree files={inside} prefix={folder} selected={selected} onSelect={onSelect} />}
            </Disclosure>
          </li>
        );
      })}
      {files
        .filter(({ path }) => !nameIn(path).includes("/"))
        .map((file) => (
          <li key={file.path}>
            <button
              type="button"
              className="list-item"
              aria-current={file.path === selected}
              onClick={() => onSelect(file.path)}
            >
              {file.protected ? <Lock aria-hidden /> : <FileCode aria-hidden />}
              <span className="grow one-line">{nameIn(file.path)}</span>
              {file.isUnsaved && <UnsavedMark />}
            </button>
          </li>
        ))}
    </ul>
  );
}
