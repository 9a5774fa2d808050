import { useQueryClient } from "@tanstack/react-query";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { moveEdits } from "./edits.ts";

const WORDS = {
  new: { title: "New file", button: "Create", note: "Folders in the path are made with it." },
  rename: { title: "Rename", button: "Rename", note: "Imports of it are updated." },
  delete: {
    title: "Delete this file?",
    button: "Delete",
    note: "History keeps its saved versions. Unsaved edits are lost.",
  },
};

export type FileAction = keyof typeof WORDS;

type Props = {
  action: FileAction;
  /** The file that is open. */
  path: string;
  paths: string[];
  /** Gets the path of the file that now exists, if one does. */
  onDone(path: string | undefined): void;
  onClose(): void;
};

export function FileDialog({ action, path, paths, onDone, onClose }: Props) {
  const { id, head } = useProject().project;
  const queries = useQueryClient();
  const { title, button, note } = WORDS[action];

  async function change(target: string): Promise<void> {
    if (action === "delete") {
      await api.deleteFile(id, path);
      await moveEdits(id, path);
    } else if (action === "rename") {
      const { commit } = await api.editor(id).move({ from: path, to: target });
      if (commit) {
        await moveEdits(id, path, { path: target, commit });
      }
    } else if (paths.includes(target)) {
      throw new Error(`${target} exists. Choose another name.`);
    } else {
      await api.saveFile(id, target, "", head ?? undefined);
    }
  }

  const submit = useAction(async ({ target = "" }: Record<string, string | undefined>) => {
    // As the service will spell it, or a file that exists could pass for a new one and be emptied.
    const plain = target
      .normalize()
      .split(/[\\/]/)
      .filter((name, index, all) => name !== "." && (name || index === all.length - 1))
      .join("/");
    await change(plain);
    await queries.invalidateQueries({ queryKey: ["project"] });
    onDone(action === "delete" ? undefined : plain);
    onClose();
  });
  return (
    <Dialog title={title} onClose={onClose}>
      <form className="stack" onSubmit={onSubmitFields(submit.mutate)}>
        {action === "delete" ? (
          <code>{path}</code>
        ) : (
          <Field
            label="Path"
            name="target"
            data-first
            required
            autoComplete="off"
            spellCheck={false}
            defaultValue={action === "new" ? path.replace(/[^/]*$/, "") : path}
          />
        )}
        <p className="muted small">{note}</p>
        <Problem error={submit.error} />
        <button
          type="submit"
          className={`button ${action === "delete" ? "danger" : "primary"}`}
          disabled={submit.isPending}
        >
          {submit.isPending && <Spinner />} {button}
        </button>
      </form>
    </Dialog>
  );
}
