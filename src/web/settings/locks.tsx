import { useQuery } from "@tanstack/react-query";
import { Lock, LockOpen } from "lucide-react";
import { api, useAction } from "../api.ts";
import { useFiles } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner } from "../project/roles.ts";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem } from "../ui/states.tsx";

function useLocks() {
  const { project } = useProject();
  const people = api.people(project.id);
  const { data: paths = [] } = useQuery({ queryKey: ["locks", project.id], queryFn: () => people.locks() });
  const change = useAction(async ({ path, isLocked }: { path: string; isLocked: boolean }) => {
    const others = (await people.locks()).filter((other) => other !== path);
    await people.setLocks(isLocked ? [...others, path] : others);
  }, `locks ${project.id}`);
  return { paths, change, mayChange: isOwner(project) };
}

/** Keeps one file from agents, or gives it back. */
export function LockButton({ path }: { path: string }) {
  const { paths, change, mayChange } = useLocks();
  const folder = paths.find((lock) => path.startsWith(`${lock}/`));
  const isLocked = folder !== undefined || paths.includes(path);
  return (
    (mayChange || isLocked) && (
      <IconButton
        icon={isLocked ? Lock : LockOpen}
        label={folder ? `Locked with the folder ${folder}` : `Don't let agents change ${path}`}
        aria-pressed={isLocked}
        disabled={!mayChange || folder !== undefined}
        onClick={() => change.mutate({ path, isLocked: !isLocked })}
      />
    )
  );
}

export function Locks() {
  const { paths, change, mayChange } = useLocks();
  const files = useFiles(useProject().project).data ?? [];
  const known = new Set(
    files.flatMap(({ path }) =>
      path.split("/").map((_, index, names) => names.slice(0, index + 1).join("/")),
    ),
  );
  return (
    <section className="stack">
      <h2>Locked files</h2>
      <p className="muted small">No agent or command changes these. People still can, in the Code tab.</p>
      <ul className="plain stack tight" aria-label="Locks">
        {paths.map((path) => (
          <li key={path} className="row">
            <code className="one-line">{path}</code>
            <span className="grow muted small">{known.has(path) ? "" : "Nothing has this name now"}</span>
            {mayChange && (
              <IconButton
                icon={LockOpen}
                label={`Unlock ${path}`}
                onClick={() => change.mutate({ path, isLocked: false })}
              />
            )}
          </li>
        ))}
      </ul>
      {mayChange && (
        <form
          key={paths.length}
          className="row end"
          onSubmit={onSubmitFields(({ path = "" }) => change.mutate({ path, isLocked: true }))}
        >
          <Field label="File or folder" name="path" list="lockable" required autoComplete="off" />
          <datalist id="lockable">
            {[...known].map((path) => (
              <option key={path} value={path} />
            ))}
          </datalist>
          <button type="submit" className="button" disabled={change.isPending}>
            <Lock aria-hidden /> Lock
          </button>
        </form>
      )}
      <Problem error={change.error} />
    </section>
  );
}
