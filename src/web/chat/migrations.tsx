import { Database } from "lucide-react";
import { Link } from "react-router";
import type { Run, RunMigration } from "../../api/client.ts";
import { inWords } from "../../api/step-words.ts";
import { openingsInWords } from "../database/openings.ts";
import { useFiles } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { capitalised } from "../ui/wording.ts";

const STATES = {
  applied: ["good", "applied"],
  pending: ["warn", "waits for your review"],
  saved: ["warn", "saved for you to run"],
  draft: ["", "not applied"],
  discarded: ["", "discarded"],
};

const fileOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** A run's record says how things stood when it ended. The files say what became of SQL that waited. */
function presentState(
  { status, name, path }: RunMigration,
  paths: string[] | undefined,
): keyof typeof STATES {
  if (!paths || paths.includes(path) || status === "draft") {
    return status;
  }
  const isIn = (folder: string, since: string) =>
    paths.some(
      (other) =>
        other.startsWith(folder) &&
        fileOf(other).replace(/^\d+_/, "") === `${name}.sql` &&
        fileOf(other) >= since,
    );
  if (isIn("drizzle/migrations/", "")) {
    return "applied";
  }
  if (status === "pending") {
    return isIn("supabase/migrations/", fileOf(path)) ? "applied" : "discarded";
  }
  // Going back to a snapshot makes later migrations wait again.
  return isIn("supabase/pending/", "") && !isIn("supabase/migrations/", "") ? "pending" : status;
}

export function Migrations({ run }: { run: Run }) {
  const { project, activeRun } = useProject();
  const files = useFiles(project);
  const paths =
    files.isPlaceholderData || activeRun?.id === run.id ? undefined : files.data?.map(({ path }) => path);
  return run.migrations.map((migration) => {
    const state = presentState(migration, paths);
    const [tone, words] = STATES[state];
    return (
      <div key={migration.path} className="aside">
        <Database className="muted" aria-hidden />
        <div className="row wrap grow">
          {capitalised(inWords(migration.name))}
          {state === "pending" ? (
            <Link className={`badge ${tone}`} to={`/projects/${project.id}/database`}>
              {words}
            </Link>
          ) : (
            <span className={`badge ${tone}`}>{words}</span>
          )}
          {state !== "discarded" && (
            <span className="muted">{openingsInWords(migration.openings).join(" ")}</span>
          )}
        </div>
      </div>
    );
  });
}
