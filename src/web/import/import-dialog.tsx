import { Link, useNavigate } from "react-router";
import type { GitImportRequest, ImportResult, Preferences } from "../../api/client.ts";
import { inWords } from "../../api/step-words.ts";
import { api, useAction } from "../api.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Notice, Problem, Spinner } from "../ui/states.tsx";
import { capitalised } from "../ui/wording.ts";
import { ImportReport } from "./import-report.tsx";

const MAX_TITLE_LENGTH = 60;

function Imported({ project, choices }: { project: ImportResult; choices: Preferences }) {
  const navigate = useNavigate();
  async function ask(prompt: string) {
    await api.edit(project.id, { ...choices, prompt, reviewMigrations: true });
    await navigate(`/projects/${project.id}`);
  }
  return (
    <>
      <Notice tone="good">{project.title} was imported.</Notice>
      <ImportReport projectId={project.id} report={project.report} ask={ask} />
      {project.leftOut.length > 0 && (
        <Disclosure
          className="tool-card"
          summary={<span className="grow">What was left out ({project.leftOut.length})</span>}
        >
          {() => (
            <ul className="plain stack small padded">
              {project.leftOut.map(({ path, reason }) => (
                <li key={path}>
                  <code>{path}</code> <span className="muted">{reason}</span>
                </li>
              ))}
            </ul>
          )}
        </Disclosure>
      )}
      <Link className="button primary" to={`/projects/${project.id}/preview`}>
        Open the project
      </Link>
    </>
  );
}

export function ImportDialog({ choices, onClose }: { choices: Preferences; onClose(): void }) {
  const start = useAction(async (source: File | GitImportRequest) => {
    const project = await (source instanceof File ? api.importZip(source) : api.importGit(source));
    // The service never sees a zip's name, which may be the only one that the app has.
    const isNameless = source instanceof File && /^(imported )?app$/i.test(project.title);
    const title = isNameless
      ? capitalised(inWords(source.name.replace(/\.zip$/i, "")).slice(0, MAX_TITLE_LENGTH))
      : "";
    return {
      ...project,
      ...(await api.changeProject(project.id, {
        preferences: choices,
        title: title.toWellFormed().trim() || undefined,
      })),
    };
  });
  return (
    <Dialog title="Import a project" onClose={onClose}>
      {start.data ? (
        <Imported project={start.data} choices={choices} />
      ) : (
        <fieldset className="stack sections" disabled={start.isPending}>
          <Field
            label="From a zip"
            type="file"
            accept=".zip"
            onChange={({ target }) => target.files?.[0] && start.mutate(target.files[0])}
          />
          <form
            className="stack"
            onSubmit={onSubmitFields(({ gitUrl = "", branch, password, remember }) =>
              start.mutate({ gitUrl, branch, password, remember: Boolean(remember) }),
            )}
          >
            <Field label="Or from a git URL" name="gitUrl" type="url" placeholder="https://…" required />
            <Field label="Branch" name="branch" placeholder="The repository's default" />
            <Field
              label="Access token, for a private repository"
              name="password"
              type="password"
              autoComplete="off"
            />
            <label className="row small">
              <input type="checkbox" name="remember" /> Keep the two in step: every change here is pushed
              there
            </label>
            <Problem error={start.error} />
            <button type="submit" className="button primary">
              Import
            </button>
          </form>
        </fieldset>
      )}
      {start.isPending && (
        <p className="aside muted" role="status">
          <Spinner /> Reading and building the app. This can take a minute or two.
        </p>
      )}
    </Dialog>
  );
}
