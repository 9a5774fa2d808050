import { FileCode, Folder, Lock } from "lucide-react";
import type { FileList } from "../../api/client.ts";
import { Disclosure } from "../ui/disclosure.tsx";

type Props = { files: FileList["files"]; prefix?: string; selected: string; onSelect(path: string): void };

export function FileTree({ files, prefix = "", selected, onSelect }: Props) {
  const nameIn = (path: string) => path.slice(prefix.length);
  const inFolders = files.filter(({ path }) => nameIn(path).includes("/"));
  const folders = [...new Set(inFolders.map(({ path }) => nameIn(path).split("/")[0]))];
  return (
    <ul className="plain">
      {folders.map((name) => {
        const folder = `${prefix}${name}/`;
        const summary = (
          <>
            <Folder aria-hidden /> <span className="grow one-line">{name}</span>
          </>
        );
        return (
          <li key={folder}>
            <Disclosure summary={summary} startsOpen={selected.startsWith(folder)}>
              {() => (
                <FileTree
                  files={inFolders.filter(({ path }) => path.startsWith(folder))}
                  prefix={folder}
                  selected={selected}
                  onSelect={onSelect}
                />
              )}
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
              <span className="one-line">{nameIn(file.path)}</span>
            </button>
          </li>
        ))}
    </ul>
  );
}
