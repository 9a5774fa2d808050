import type { TextResult } from "../api/editor.ts";
import type { Checker } from "../gates/checker.ts";
import type { CommitChecks } from "../gates/map/commit-checks.ts";
import type { GateReport } from "../gates/report.ts";
import { RequestError } from "../platform/errors.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import { commitOnHead } from "../projects/versions.ts";

export type Checking = { checker: Pick<Checker, "verify">; commitChecks: CommitChecks; signal: AbortSignal };

type Change = {
  /** What is changed, for the error. */
  kind: "text" | "theme" | "journey";
  base: Tree;
  tree: Tree;
  subject: string;
  /** A second try, if only journeys fail. */
  mendJourneys?(tree: Tree): Tree;
};

const failedIn = ({ results }: GateReport) => results.filter(({ status }) => status === "failed");

/** A person's change, with no model. Like a run, it ends in a checked commit or changes nothing. */
export async function commitIfChecked(
  project: Project,
  { kind, base, tree: wanted, subject, mendJourneys }: Change,
  { checker, commitChecks, signal }: Checking,
): Promise<TextResult> {
  const options = { base, signal, earlier: await commitChecks.mapOf(project.id) };
  let tree = wanted;
  let report = await checker.verify(project, tree, options);
  if (mendJourneys && !report.passed && failedIn(report).every(({ gate }) => gate === "journeys")) {
    tree = mendJourneys(tree);
    report = await checker.verify(project, tree, options);
  }
  if (!report.passed) {
    const fault = failedIn(report)[0]?.faults[0]?.message.split("\n")[0];
    const message = `With this ${kind} the app fails a check, so nothing changed. ${fault}`;
    throw new RequestError(409, `${kind}_breaks_app`, message);
  }

  const commit = await commitOnHead(project, subject, (head) => {
    if (head.id !== base.id) {
      throw new RequestError(
        409,
        "head_moved",
        "The app changed while this was checked. Make the change again.",
      );
    }
    return tree;
  });
  await (commit && commitChecks.keep(project.id, commit, report));
  return { commit, gaps: report.gaps, verified: report.verified, unverified: report.unverified };
}
