import type { ProjectInfo } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { SaveProblem } from "../code/save-problem.tsx";
import { useFile } from "../code/use-file.ts";
import { ModelButton } from "../model/model-dialog.tsx";
import { ProjectCost } from "../model/project-cost.tsx";
import { useFiles } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner, mayEdit } from "../project/roles.ts";
import { useService } from "../service-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Problem } from "../ui/states.tsx";
import { DeleteProject } from "./delete-project.tsx";
import { instructionsPath } from "./instructions-path.ts";
import { Locks } from "./locks.tsx";
import { Members } from "./members.tsx";
import { Remote } from "./remote.tsx";
import { Variables } from "./variables.tsx";

function Title({ project }: { project: ProjectInfo }) {
  const rename = useAction(({ title = "" }: Record<string, string | undefined>) =>
    api.changeProject(project.id, { title }),
  );
  return (
    <form className="stack" onSubmit={onSubmitFields(rename.mutate)}>
      <h2>Project</h2>
      <div className="row end">
        <Field
          key={project.title}
          label="Title"
          name="title"
          required
          maxLength={100}
          defaultValue={project.title}
        />
        <button type="submit" className="button" disabled={rename.isPending}>
          Rename
        </button>
      </div>
      <p className="muted small">The app's addresses stay the same.</p>
      <Problem error={rename.error} />
    </form>
  );
}

function Instructions({ path }: { path: string }) {
  const file = useFile(path);
  return (
    <section className="stack">
      <h2>Instructions</h2>
      <p className="muted small">
        The agent reads these at the start of every run. They are the file <code>{path}</code>, so they go
        wherever the app goes.
      </p>
      <textarea
        className="boxed instructions"
        aria-label="Instructions"
        placeholder="Write in British English. Prices are in euros. Keep the green and cream colours."
        disabled={!file.committed.data}
        value={file.text}
        onChange={({ target }) => file.type(target.value)}
      />
      <div className="row">
        <ActionButton action={file.save} className="button" disabled={!file.edit}>
          Save instructions
        </ActionButton>
        <span className="muted small" role="status">
          {file.edit ? "Not saved yet" : file.save.isSuccess && "Saved"}
        </span>
      </div>
      <SaveProblem file={file} />
    </section>
  );
}

export function SettingsPane() {
  const { project } = useProject();
  const { model } = useService();
  const files = useFiles(project).data;
  const path = instructionsPath(files ?? []);
  return (
    <div className="scroll padded">
      <div className="settings">
        {isOwner(project) && <Title project={project} />}
        {files && mayEdit(project) && <Instructions key={path} path={path} />}
        <Locks />
        <Members />
        <section className="stack">
          <h2>Model</h2>
          <div className="row">
            <p className="grow small muted">
              {model ? `Every project uses ${model}.` : "None is set up yet."}
            </p>
            <ModelButton>Choose a model</ModelButton>
          </div>
          <ProjectCost projectId={project.id} />
        </section>
        {isOwner(project) && (
          <>
            <Variables projectId={project.id} />
            <Remote projectId={project.id} />
            <DeleteProject project={project} />
          </>
        )}
      </div>
    </div>
  );
}
