import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import type { StoredFile } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import { DataTable } from "./data-table.tsx";
import { Pager, Search, usePaging } from "./paging.tsx";
import { localTime, sizeInWords, type ViewProps } from "./view.ts";

export function FilesView({ projectId, env, database }: ViewProps) {
  const backend = api.backend(projectId, env);
  const paging = usePaging();
  const page = useQuery({
    queryKey: ["stored-files", projectId, env, paging.page],
    queryFn: () => backend.files(paging.page),
    placeholderData: keepPreviousData,
  });
  const remove = useAction((file: StoredFile) => backend.deleteFile(file));
  const actions = ({ file }: { file: StoredFile }) => (
    <span className="row">
      <a className="button" href={backend.filePath(file)} download>
        Download
      </a>
      <IconButton
        icon={Trash2}
        label="Delete file"
        onClick={() => confirm(`Delete ${file.name} for good?`) && remove.mutate(file)}
      />
    </span>
  );
  return (
    <div className="stack">
      <div className="row">
        <Search paging={paging} label="Search files" />
      </div>
      <Problem error={remove.error} />
      <Loaded query={page}>
        {({ files, next }) => (
          <>
            <DataTable
              label="Files"
              columns={["Bucket", "Name", "Type", "Size", "Added"]}
              rows={files.map((file) => ({
                file,
                Bucket: file.bucket,
                Name: file.name,
                Type: file.type,
                Size: sizeInWords(file.size ?? 0),
                Added: localTime(file.createdAt),
              }))}
              actions={database.mode === "embedded" ? actions : undefined}
            />
            <Pager paging={paging} next={next} isEmpty={files.length === 0 && !page.isFetching} />
          </>
        )}
      </Loaded>
    </div>
  );
}
