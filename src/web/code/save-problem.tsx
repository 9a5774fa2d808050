import { useQuery } from "@tanstack/react-query";
import { createPatch } from "diff";
import { hasCode } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { Diff } from "../ui/diff.tsx";
import { Problem } from "../ui/states.tsx";
import { type Edit, merged } from "./edits.ts";
import { textAt } from "./text-at.ts";
import type { FileInEditor } from "./use-file.ts";

function Conflict({ file, edit }: { file: FileInEditor; edit: Edit }) {
  const { id } = useProject().project;
  const { data: original } = useQuery({
    queryKey: ["original", id, edit.base, edit.basePath ?? file.path],
    queryFn: () => textAt(id, edit.basePath ?? file.path, edit.base),
    staleTime: "static",
  });
  const theirs = file.committed.data?.text ?? "";
  if (typeof original !== "string" || file.committed.data?.commit === edit.base) {
    return null;
  }
  const mine = createPatch(file.path, original, edit.text, "", "", { context: 1 });
  const both = merged(original, edit.text, theirs);
  return (
    <section className="card conflict stack" aria-label="Conflict">
      <strong role="alert">This file changed while you were editing it</strong>
      <div className="sides">
        <div className="stack tight">
          <h3>What changed meanwhile</h3>
          <Diff diff={createPatch(file.path, original, theirs, "", "", { context: 1 })} />
        </div>
        <div className="stack tight">
          <h3>What you changed</h3>
          <Diff diff={mine} />
        </div>
      </div>
      <div className="row wrap">
        {both !== false && (
          <button type="button" className="button primary" onClick={() => file.saveOver(both)}>
            Keep both
          </button>
        )}
        <button type="button" className="button" onClick={() => file.saveOver(edit.text)}>
          Keep mine
        </button>
        <button type="button" className="button" onClick={file.discard}>
          Keep theirs
        </button>
      </div>
    </section>
  );
}

export function SaveProblem({ file }: { file: FileInEditor }) {
  if (hasCode(file.save.error, "file_changed")) {
    return file.edit && <Conflict file={file} edit={file.edit} />;
  }
  return <Problem error={file.save.error} />;
}
