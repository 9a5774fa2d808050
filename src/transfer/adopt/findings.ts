// What the report says of the project as it was stored.
import type { ReportItem } from "../../api/projects.ts";
import { type Checks, describeFindings } from "../../backend/checks.ts";
import type { Functions } from "../../backend/functions/functions.ts";
import { asHistory, MIGRATIONS, sqlFilesIn, unversionedIn } from "../../backend/migration-files.ts";
import { messageOf, PreviewError } from "../../platform/errors.ts";
import type { App } from "../../preview/app.ts";
import { placed, type SourceFault } from "../../preview/builder.ts";
import { reasonsForOwnTools } from "../../preview/own-tools/reasons.ts";
import { unreadableLockfiles } from "../../preview/packages/lockfiles.ts";
import { planFor } from "../../preview/plan.ts";
import type { Previews } from "../../preview/previews.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Finding, SkippedStatement } from "../../rls/index.ts";
import { counted, listed } from "./wording.ts";

const MAX_LEAKS = 40;
const WORSE_THAN_A_READ = new Set<Finding["code"]>(["rls_off", "write_leak", "escalation"]);
const MAX_SKIPPED = 10;
const BUILD_MS = 15 * 60_000;
const CRAWLED = ["public/sitemap.xml", "public/robots.txt"];
const BUILDERS_HOST = /[\w-]+\.(?:lovable\.app|lovableproject\.com|bolt\.host|netlify\.app|vercel\.app)\b/;
const TOOLS = { vite: "Vite", "tanstack-start": "TanStack Start", next: "Next.js", sveltekit: "SvelteKit" };

function skippedItems(skipped: SkippedStatement[]): ReportItem[] {
  const items = skipped.slice(0, MAX_SKIPPED).map(({ file, line, reason }): ReportItem => {
    const message = `The statement at ${file}:${line} was skipped: ${reason}`;
    return { status: "changed", topic: "database", message, file, line };
  });
  const more = skipped.length - MAX_SKIPPED;
  const rest = `${counted(more, "more statement")} did not apply. \`stagewright check-sql\` lists them all.`;
  return more > 0 ? [...items, { status: "changed", topic: "database", message: rest }] : items;
}

/** All of one table's, function's or bucket's, since one migration mends them together. */
function leakItem(findings: Finding[]): ReportItem {
  // Told only that visitors read a price list, its owner would miss that they can change it too.
  const worst = findings.find(({ code, likelyIntended }) => !likelyIntended && WORSE_THAN_A_READ.has(code));
  const { object, message, file, line } = worst ?? (findings[0] as Finding);
  const more =
    findings.length > 1 ? ` The gate has ${counted(findings.length - 1, "more finding")} on ${object}.` : "";
  const fix = `Close these leaks with a migration, and keep the app working. Declare in its access what the app needs to be open.\n${describeFindings(findings)}`;
  return { status: "needs_you", topic: "security", message: message + more, file, line, fix };
}

/** A shop has a dozen of these, which would bury its leaks. */
function intendedItems(findings: Finding[]): ReportItem[] {
  const objects = listed([...new Set(findings.map(({ object }) => object))]);
  const declarations = [...new Set(findings.map(({ fix }) => fix))].join("\n");
  return findings.slice(0, 1).map(({ file, line }) => ({
    status: "needs_you",
    topic: "security",
    message: `Strangers can use ${objects}. This looks intended: if it is, have it declared.`,
    file,
    line,
    fix: `These are meant to be open. Declare that in a migration with these lines:\n${declarations}`,
  }));
}

export async function databaseItems(tree: Tree, checks: Checks): Promise<ReportItem[]> {
  const history = asHistory(sqlFilesIn(tree, MIGRATIONS));
  const leftOut = unversionedIn(tree).map(
    ({ file, message, fix }): ReportItem => ({
      status: "needs_you",
      topic: "security",
      message: `${file}: ${message} ${fix}`,
    }),
  );
  if (history.length === 0) {
    return leftOut;
  }
  const { findings, tables, replay } = await checks.endState(history, undefined, tree);
  const skipped = replay?.skipped ?? [];
  const isAboutSkipped = ({ object }: Finding) =>
    skipped.some(({ file, line }) => object === `${file}:${line}`);
  const faults = findings.filter((finding) => finding.severity !== "warning" && !isAboutSkipped(finding));
  const { unproven = [], found = [] } = Object.groupBy(faults, ({ code }) =>
    code === "unproven" ? "unproven" : "found",
  );
  const { leaks = [], intended = [] } = Object.groupBy(
    Map.groupBy(found, ({ object }) => object).values(),
    (group) => (group.every(({ likelyIntended }) => likelyIntended) ? "intended" : "leaks"),
  );
  const has = tables ? `has ${counted(tables.length, "table")}` : "is made from its migrations";
  const items: ReportItem[] = [
    {
      status: "ok",
      topic: "database",
      message: `The app's own database ${has}. To bring in the rows, users and files of the original, use Database > Users.`,
    },
    ...skippedItems(skipped),
    ...leftOut,
    ...leaks.slice(0, MAX_LEAKS).map(leakItem),
    ...intendedItems(intended.flat()),
  ];
  const notes = [
    leaks.length > MAX_LEAKS &&
      `The project's database page lists the leaks of ${leaks.length - MAX_LEAKS} more.`,
    unproven.length > 0 &&
      `The row-level security of ${listed(unproven.map(({ object }) => object))} could not be tried. Check it yourself.`,
  ];
  items.push(
    ...notes.flatMap((message): ReportItem[] =>
      message ? [{ status: "needs_you", topic: "security", message }] : [],
    ),
  );
  return faults.length + leftOut.length > 0
    ? items
    : [
        ...items,
        {
          status: "ok",
          topic: "security",
          message:
            "The row-level security check found no leak in the migrations. It can't see policies that were made in a dashboard.",
        },
      ];
}

/** What is wrong with single files. */
export function fileItems(tree: Tree): ReportItem[] {
  return [...lockfileItems(tree), ...sitemapItems(tree)];
}

/** An app's own sitemap is published in place of the one that a publish makes. */
function sitemapItems(tree: Tree): ReportItem[] {
  const stale = CRAWLED.filter((file) => BUILDERS_HOST.test(tree.text(file) ?? ""));
  return stale.slice(0, 1).map((file) => ({
    status: "needs_you",
    topic: "files",
    file,
    message: `Search engines are sent to the app's old address, ${BUILDERS_HOST.exec(tree.text(file) ?? "")}, by ${listed(stale)}. With no sitemap of its own, a published site gets a current one.`,
    fix: `The app's old address is in ${listed(stale)}. Delete sitemap.xml, and the Sitemap line of robots.txt.`,
  }));
}

function lockfileItems(tree: Tree): ReportItem[] {
  return unreadableLockfiles(tree).map((file) => ({
    status: "needs_you",
    topic: "files",
    file,
    message: `${file} can't be read, so packages get the newest versions that package.json allows, which may not be those that the app was made with. Write it again with its package manager, and push it.`,
  }));
}

export async function functionItems(tree: Tree, functions: Functions): Promise<ReportItem[]> {
  const sources = functions.in(tree);
  const obstacle = sources.length > 0 && (await functions.unavailable());
  if (obstacle) {
    return [
      {
        status: "needs_you",
        topic: "functions",
        message: `The app's Edge Functions can't run on this host. ${obstacle}`,
      },
    ];
  }
  const items = sources.flatMap(({ name, faults: [fault] }): ReportItem[] => {
    const message = `The function ${name} can't run: ${fault && placed(fault)}`;
    return fault
      ? [
          {
            status: "needs_you",
            topic: "functions",
            message,
            file: fault.file,
            line: fault.line,
            fix: `${message} Make it run.`,
          },
        ]
      : [];
  });
  const sound = sources.filter(({ faults }) => faults.length === 0).map(({ name }) => name);
  const message = `These Edge Functions are served: ${listed(sound)}. They reach only the outside hosts that you allow in the app's settings.`;
  return sound.length > 0 ? [{ status: "ok", topic: "functions", message }, ...items] : items;
}

async function toolsItem(app: App, previews: Previews): Promise<ReportItem> {
  const { tools } = planFor(app.template, app.tree);
  const status = await previews.sandbox.check();
  const reasons = tools === "vite" ? listed(reasonsForOwnTools(app)) : "";
  if (tools && !status.available) {
    const message = `The preview may differ from the app's own build. It uses ${reasons}, and with no sandbox none of its own tools run: Tailwind 4 stands in for 3, with other borders, shadows and spacing, and plugins and settings are left out. ${status.fix}`;
    return { status: "needs_you", topic: "build", message };
  }
  const how = tools
    ? ` with its own ${TOOLS[tools]} and packages${reasons && `, since it uses ${reasons}`}`
    : "";
  return { status: "ok", topic: "build", message: `The app builds${how}.` };
}

/** Builds the app, which also has the preview ready. */
export async function buildItems(app: App, previews: Previews): Promise<ReportItem[]> {
  const built = await previews.build(app, AbortSignal.timeout(BUILD_MS)).then(
    ({ site, faults, outline }) => (site ? [] : [...outline.importFaults, ...faults]),
    (error: unknown): SourceFault[] =>
      error instanceof PreviewError ? [{ message: messageOf(error) }] : (Promise.reject(error) as never),
  );
  const tools = await toolsItem(app, previews);
  const [fault] = built;
  if (!fault) {
    const hasGoogleFonts = [...app.tree.files.values()].some((bytes) => bytes.includes("next/font/google"));
    const fonts =
      "Google fonts are fetched by the visitor's browser, since builds have no network. Without them a system font shows.";
    return hasGoogleFonts ? [tools, { status: "changed", topic: "build", message: fonts }] : [tools];
  }
  const fix = `The app doesn't build. Make it build, and change nothing else:\n${built.slice(0, 10).map(placed).join("\n")}`;
  const failure: ReportItem = {
    status: "needs_you",
    topic: "build",
    message: `The app doesn't build. ${placed(fault)}`,
    file: fault.file,
    line: fault.line,
    fix,
  };
  return tools.status === "ok" ? [failure] : [tools, failure];
}
