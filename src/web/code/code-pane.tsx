import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useSearchParams } from "react-router";
import { api } from "../api.ts";
import { Loaded } from "../ui/states.tsx";
import { FileTree } from "./file-tree.tsx";
import { OpenFile } from "./open-file.tsx";

const LIKELY_ENTRY = /(^|\/)(App|\+?page)\.\w+$/;

export function CodePane({ projectId, head }: { projectId: string; head: string }) {
  const [parameters, setParameters] = useSearchParams();
  const listing = useQuery({
    queryKey: ["files", projectId, head],
    queryFn: () => api.files(projectId, head),
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={listing}>
      {(files) => {
        const file =
          files.find(({ path }) => path === parameters.get("file")) ??
          files.find(({ path }) => LIKELY_ENTRY.test(path)) ??
          files[0];
        return (
          <div className="split">
            <nav className="sidebar file-tree" aria-label="Files">
              <FileTree
                files={files}
                selected={file?.path ?? ""}
                onSelect={(path) => setParameters({ file: path })}
              />
            </nav>
            {file && (
              <OpenFile
                key={file.path}
                projectId={projectId}
                head={head}
                path={file.path}
                isProtected={file.protected}
              />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}
