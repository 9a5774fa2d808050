import { z } from "zod";
import { NotApplied } from "../../backend/backend.ts";
import { describeFindings } from "../../backend/checks.ts";
import { type Entry, pathOf, reportOf } from "../../backend/ledger-records.ts";
import { judgeMigration, type MigrationRequest, recordMigration } from "../../backend/migrate.ts";
import { MIGRATIONS, PENDING } from "../../backend/migration-files.ts";
import type { MigrationLedger } from "../../backend/migration-ledger.ts";
import { redactSecrets } from "../../gates/secrets.ts";
import { Refusal, RequestError } from "../../platform/errors.ts";
import { accessSchema, SQL_LIMITS } from "../../rls/index.ts";
import { previewChange } from "./file-change.ts";
import { migrationStep } from "./steps.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const DESCRIPTION = [
  "Change the app's Supabase (Postgres) database with one migration, and regenerate the typed client.",
  'It is first tried on a shadow database as a visitor and as two users. The rule: a row belongs to a user, or to a group that the user was let into, and nobody else can read, change or delete it, or add one in its owner\'s name. Anyone can sign up, so "is signed in" protects nothing.',
  "So enable row level security on every table, give it `user_id uuid not null default auth.uid() references auth.users on delete cascade` with an index, and write policies such as `for all to authenticated using (user_id = (select auth.uid())) with check (user_id = (select auth.uid()))`. Views need `security_invoker = true`. Functions need `set search_path = ''` and qualified names, and a trigger on auth.users needs `security definer`. Never let users write a column that a policy trusts.",
  "Declare what is meant to be open in `access`, and write the policy for it too.",
  "The grants that your policies need are added for you. A signed-out query of a private table gets error 42501, not an empty list, so query it only with a session.",
  "Verdicts: accept applies it in one transaction. reject changes nothing and lists fixes. review (it could lose data, or exposes contact details) is put to the user, at once or after the run; the result says which. No rows are returned.",
].join("\n");

function outcomeOf(entry: Entry, typesPath: string): string {
  const path = pathOf(entry);
  switch (entry.status) {
    case "pending":
      if (entry.atCommit) {
        return `Verdict: ${entry.verdict}${entry.verdict === "review" ? ", and the user approved it" : ""}. ${typesPath} is updated and checks use the new schema, so change all code that it affects now. The database changes when builder_done commits.`;
      }
      return `Verdict: review. Nothing was applied and the types are unchanged. It is saved as ${path} for the user to approve. Keep the app working on the database as it is, and say in your summary what waits for them.`;
    case "saved":
      return `Verdict: accept. Saved as ${path} and not applied, because this Supabase project is connected by URL and key only. ${typesPath} is updated. Tell the user to run that file in Supabase's SQL editor; until then its tables don't answer.`;
    default:
      return `Verdict: ${entry.verdict}. Applied and recorded as ${path}. ${typesPath} is updated.`;
  }
}

function describe(entry: Entry, { project }: ToolContext<"project">): string {
  const openings = Object.entries(entry.openings).map(([object, list]) => `${object} (${list.join(", ")})`);
  return [
    outcomeOf(entry, project.template.databaseTypes),
    openings.length > 0 && `Open by declaration: ${openings.join("; ")}.`,
    entry.findings.length > 0 && `Findings:\n${describeFindings(entry.findings)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

async function withLedger<Result>(
  context: ToolContext<"databases" | "project">,
  work: (ledger: MigrationLedger) => Promise<Result>,
): Promise<Result> {
  try {
    return await context.databases.withLedger(context.project, work);
  } catch (error) {
    if (!(error instanceof RequestError)) {
      throw error;
    }
    const mayRetry = error.status >= 500 && !(error instanceof NotApplied);
    throw new Refusal(
      mayRetry
        ? `${error.message} The same call is safe to repeat: it is never applied twice.`
        : error.message,
    );
  }
}

function judge(
  ledger: MigrationLedger,
  request: MigrationRequest,
  { databases, runId, signal, spec }: ToolContext<"databases" | "runId" | "spec">,
) {
  // A migration can't be edited afterwards, and reaches git even if the secrets gate never passes.
  if (redactSecrets(request.sql, "") !== request.sql) {
    throw new Refusal("The SQL holds a secret key, which would be committed to git. Leave it out.");
  }
  return judgeMigration(ledger, databases.checks, {
    ...request,
    runId,
    signal,
    mayAsk: mayAsk(ledger, spec),
  });
}

/** With a URL and a key the owner runs every migration by hand, so there is nothing to approve. */
function mayAsk({ backend }: MigrationLedger, spec: ToolContext<"spec">["spec"]): boolean {
  return Boolean(spec.reviewMigrations) && backend.mode !== "paste";
}

/** The user is asked outside the database's lock, which a backup would otherwise wait minutes for. */
async function isApproved(
  request: MigrationRequest,
  context: ToolContext<"databases" | "project" | "runId" | "spec" | "stage" | "user">,
): Promise<boolean> {
  const preview = await withLedger(context, async (ledger) => {
    const judged = mayAsk(ledger, context.spec) && (await judge(ledger, request, context));
    if (!judged || "repeats" in judged || judged.proposal.verdict !== "review") {
      return undefined;
    }
    const { name, sql, findings } = judged.proposal;
    const reasons = findings.filter(({ severity }) => severity === "review").map(({ message }) => message);
    const impact = { ...(await judged.impact(context.stage.tree)), reasons };
    return { ...previewChange({ path: `${MIGRATIONS}/${name}.sql`, before: undefined, after: sql }), impact };
  });
  return preview !== undefined && context.user.review("db_migrate", request, preview);
}

export const dbMigrate = defineTool({
  name: "db_migrate",
  description: DESCRIPTION,
  input: z.object({
    name: z.string().trim().min(1).max(200).describe("Such as create_notes"),
    sql: z.string().max(SQL_LIMITS.fileBytes).regex(/\S/, "Give the migration's SQL"),
    access: accessSchema
      .optional()
      .describe(
        'Exceptions by table, view or bucket: {"posts": ["public_read"], "storage:avatars": ["public_read"]}. public_read: anyone reads. public_insert: anyone adds rows. shared_read: any signed-in user reads. shared_write: any signed-in user reads and writes. The user is shown each one. There is no public write: an app without accounts signs in anonymously.',
      ),
  }),
  step: ({ sql }) => migrationStep(sql),
  pausesClock: true,
  effect: "changes",
  uses: ["databases", "project", "runId", "spec", "user", "stage", "unstoppable", "reportMigrations"],
  warm: ({ databases }) => databases.checks.warm(),
  preview: (request, context) =>
    withLedger(context, async (ledger) => {
      const judged = await judge(ledger, request, context);
      const { name, sql, verdict } = "repeats" in judged ? judged.repeats : judged.proposal;
      const path = `${verdict === "review" ? PENDING : MIGRATIONS}/${name}.sql`;
      return previewChange({ path, before: undefined, after: sql });
    }),
  async run(request, context) {
    const approved = Boolean(context.spec.reviewMigrations) && (await isApproved(request, context));
    return withLedger(context, async (ledger) => {
      const judged = await judge(ledger, request, context);
      const entry = await context.unstoppable(async () => {
        const recorded =
          "repeats" in judged ? judged.repeats : await recordMigration(ledger, judged.proposal, approved);
        await context.stage.writeAsService(ledger.filesFor(context.runId));
        await context.reportMigrations(
          ledger.entries.filter(({ runId }) => runId === context.runId).flatMap(reportOf),
        );
        return recorded;
      });
      context.databases.scratch.warm(context.project, context.stage.tree);
      const repeated =
        "repeats" in judged
          ? "This same call was made before, so nothing was done again. To run it once more, give it another name.\n"
          : "";
      return {
        text: repeated + describe(entry, context),
        details: previewChange({ path: pathOf(entry), before: undefined, after: entry.sql }),
      };
    });
  },
});
