import { CircleAlert, FileQuestionMark, Lock } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import type { CodeFault } from "../../api/client.ts";
import { BuildFault } from "../project/build-fault.tsx";
import { useBuild } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { mayEdit } from "../project/roles.ts";
import { LockButton } from "../settings/locks.tsx";
import { ActionButton } from "../ui/action-button.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { useWindowEvent } from "../ui/use-window-event.ts";
import type { Jump } from "./editor.tsx";
import { SaveProblem } from "./save-problem.tsx";
import { useFile } from "./use-file.ts";
import { useTypeFaults } from "./use-type-faults.ts";

const Editor = lazy(() => import("./editor.tsx"));

const WHY_PROTECTED: [RegExp, string][] = [
  [
    /^supabase\/(migrations|pending)\//,
    "It records a change to the database. Ask for another change in the chat.",
  ],
  [/database\.types\.ts$/, "It is made from the database, each time that changes."],
  [/package(-lock)?\.json$|\.lock\b|-lock\./, "It lists the app's packages. Ask for a package in the chat."],
  [/(^|\/)\.(env|npmrc)/, "It may hold secrets. Variables are in the project's settings."],
  [/./, "Previews, checks and publishing rely on it. To change it, clone the project and push."],
];

type Props = {
  path: string;
  isProtected: boolean;
  jump: Jump | undefined;
  onJump(line: number): void;
  /** More buttons for the file's bar. */
  children: ReactNode;
};

function TypeFaults({ faults, onJump }: { faults: CodeFault[]; onJump(line: number): void }) {
  return (
    <ul className="plain type-faults" aria-label="Type errors">
      {[...new Map(faults.map((fault) => [`${fault.line} ${fault.message}`, fault]))].map(
        ([key, { line = 1, message }]) => (
          <li key={key}>
            <button type="button" className="list-item" onClick={() => onJump(line)}>
              <CircleAlert className="bad-text" aria-hidden />
              <span className="count">Line {line}</span>
              <span className="one-line">{message}</span>
            </button>
          </li>
        ),
      )}
    </ul>
  );
}

export function OpenFile({ path, isProtected, jump, onJump, children }: Props) {
  const { project } = useProject();
  const isReadOnly = isProtected || !mayEdit(project);
  const file = useFile(path);
  const { edit, save } = file;
  const build = useBuild(project);
  const faults = useTypeFaults(path);
  // The list stays up while it is checked again, so that the editor doesn't change its size at each key.
  const [listed, setListed] = useState<CodeFault[]>([]);
  if (faults && faults !== listed) {
    setListed(faults);
  }

  useWindowEvent("keydown", (event) => {
    if (event.key.toLowerCase() === "s" && (event.metaKey || event.ctrlKey)) {
      event.preventDefault();
      save.mutate(undefined);
    }
  });

  const isSound = !file.isAheadOfHead && !build.isPlaceholderData && build.data?.faults.length === 0;
  return (
    <>
      <div className="pane-bar">
        <code className="grow one-line muted">{path}</code>
        {save.isSuccess && !edit && isSound && (
          <span className="badge good" role="status">
            Saved
          </span>
        )}
        {!isProtected && <LockButton path={path} />}
        {!isReadOnly && children}
        {edit && (
          <button type="button" className="button quiet" onClick={file.discard}>
            Discard
          </button>
        )}
        {!isReadOnly && (
          <ActionButton action={save} disabled={!edit}>
            Save
          </ActionButton>
        )}
      </div>
      <div className="code-notes stack">
        {isProtected && (
          <p className="notice">
            <Lock aria-hidden /> Protected. {WHY_PROTECTED.find(([pattern]) => pattern.test(path))?.[1]}
          </p>
        )}
        <SaveProblem file={file} />
        <BuildFault />
      </div>
      <Loaded query={file.committed}>
        {({ text }) =>
          text === null ? (
            <Empty icon={FileQuestionMark} title="This file is not text" />
          ) : (
            <Suspense>
              <Editor
                id={`${project.id}:${path}`}
                path={path}
                text={file.text}
                faults={faults}
                jump={jump}
                isReadOnly={isReadOnly}
                onChange={file.type}
              />
            </Suspense>
          )
        }
      </Loaded>
      {listed.length > 0 && <TypeFaults faults={listed} onJump={onJump} />}
    </>
  );
}
