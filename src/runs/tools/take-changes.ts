import { setImmediate as yieldToOthers } from "node:timers/promises";
import { Refusal } from "../../platform/errors.ts";
import { changedDependencies } from "../../platform/policy/dependency-changes.ts";
import type { WorkingCopy } from "../../projects/stage/working-copy.ts";
import { listing } from "./listing.ts";
import { installFor } from "./npm-install.ts";
import type { ToolContext } from "./tool.ts";

const MANIFEST = "package.json";
const MAX_CHANGES = 1000;
const MAX_LISTED = 30;

export const TAKE_CHANGES_USES = [
  "stage",
  "policy",
  "secrets",
  "previews",
  "appFor",
  "project",
  "clock",
] as const;

type Context = ToolContext<(typeof TAKE_CHANGES_USES)[number]>;

async function takeManifest(bytes: Buffer, context: Context): Promise<void> {
  const { stage, policy } = context;
  stage.checkUnlocked([MANIFEST]);
  const text = new TextDecoder().decode(bytes);
  const names = changedDependencies(stage.tree.text(MANIFEST) ?? "{}", text, policy.packages);
  await stage.writeAsService(await context.clock.pausedDuring(() => installFor(bytes, names, context)));
}

async function takeFile(path: string, bytes: Buffer | null, context: Context): Promise<void> {
  if (bytes && context.secrets.appearIn(bytes)) {
    throw new Refusal("It holds the value of a secret, which must not reach git.");
  }
  await (path === MANIFEST && bytes ? takeManifest(bytes, context) : context.stage.change({ [path]: bytes }));
}

/** The refusal's reason, if the work was refused. */
async function refusalOf(work: Promise<unknown>): Promise<string | undefined> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    return error.message;
  }
}

/** Passes what a command changed in its copy through the write policy, and reports what was kept and undone. */
export async function takeChanges(copy: WorkingCopy, context: Context): Promise<string[]> {
  const finding = copy.findChanges();
  const tooMuch = await refusalOf(finding);
  if (tooMuch || (await finding).changes.size > MAX_CHANGES) {
    return [
      `All of the command's changes were undone, because ${tooMuch ?? `it changed over ${MAX_CHANGES} files`}.`,
    ];
  }
  const { changes, removed } = await finding;
  const kept: string[] = [];
  const undone = removed.map(
    (path) => `- ${path}: A link, a device or a protected folder can't be in the project.`,
  );
  // Deletions go first, because a file may have come back under a name that clashes with its old one.
  for (const [path, bytes] of [...changes].sort(([, a], [, b]) => Number(a !== null) - Number(b !== null))) {
    const why = await refusalOf(takeFile(path, bytes, context));
    (why ? undone : kept).push(why ? `- ${path}: ${why}` : `- ${path}${bytes ? "" : " (deleted)"}`);
    await yieldToOthers();
  }
  return Object.entries({ "Changed:": kept, "Undone:": undone })
    .filter(([, lines]) => lines.length > 0)
    .map(([heading, lines]) => `${heading}\n${listing(lines, MAX_LISTED, "They were treated alike.")}`);
}
