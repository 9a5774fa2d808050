import { z } from "zod";
import type { RunMigration } from "../../api/database.ts";
import { describeFindings } from "../../backend/checks.ts";
import { MIGRATIONS, migrationName, PENDING } from "../../backend/migration-files.ts";
import type { MigrationRequest, Proposal } from "../../backend/schema/run-database.ts";
import { redactSecrets } from "../../gates/secrets.ts";
import { Refusal, RequestError } from "../../platform/errors.ts";
import { replaceEach } from "../../projects/stage/replace-text.ts";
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
  "Verdicts: accept applies it to this run's own copy of the database, and it reaches the preview with your commit. reject changes nothing and lists fixes; send small ones as `amend`. review (it could lose data, or exposes contact details) is put to the user, at once or after the run; the result says which. No rows are returned.",
].join("\n");

const USES = [
  "databases",
  "ownDatabase",
  "work",
  "project",
  "spec",
  "user",
  "stage",
  "unstoppable",
  "reportMigration",
] as const;

type Context = ToolContext<(typeof USES)[number]>;
type Call = Omit<MigrationRequest, "sql"> & {
  sql?: string;
  amend?: { old_string: string; new_string: string }[];
};

/** The service's own errors go back to the agent. */
async function refusing<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof RequestError)) {
      throw error;
    }
    throw new Refusal(error.message, { isWorthRepeating: error.status >= 500 });
  }
}

function requestOf({ name, sql, amend, access }: Call, { ownDatabase }: Context): MigrationRequest {
  const rejected = ownDatabase.rejected.get(migrationName(name));
  if (sql === undefined && !(amend && rejected)) {
    throw new Refusal(
      `Give \`sql\`. \`amend\` changes a migration that this run had rejected under the same name, and there is none named ${name}.`,
    );
  }
  const changes =
    amend?.map(({ old_string, new_string }) => ({ oldText: old_string, newText: new_string })) ?? [];
  const whole = replaceEach(sql ?? rejected?.sql ?? "", changes, SQL_LIMITS.fileBytes);
  // A migration can't be edited afterwards, so the secrets gate would come too late.
  if (redactSecrets(whole, "") !== whole) {
    throw new Refusal("The SQL holds a secret key, which would be committed to git. Leave it out.");
  }
  return { name, sql: whole, access: access ?? (sql === undefined ? rejected?.access : undefined) };
}

/** With a URL and a key the owner runs every migration by hand, so there is nothing to approve. */
async function isPasted({ databases, project }: Context): Promise<boolean> {
  return (await databases.environments.of(project.id, "preview")).connection.mode === "paste";
}

async function judge(call: Call, context: Context) {
  const { ownDatabase, spec, signal } = context;
  const [request, work] = [requestOf(call, context), await context.work()];
  const mayAsk = Boolean(spec.reviewMigrations) && !(await isPasted(context));
  const repeats = ownDatabase.repeated(work, request, mayAsk);
  return repeats
    ? { repeats }
    : { request, mayAsk, proposal: await ownDatabase.judge(work, request, signal) };
}

async function isApproved(
  request: MigrationRequest,
  { name, sql, findings, impact }: Proposal,
  { user }: Context,
): Promise<boolean> {
  const reasons = findings.filter(({ severity }) => severity === "review").map(({ message }) => message);
  const preview = previewChange({ path: `${MIGRATIONS}/${name}.sql`, before: undefined, after: sql });
  return user.review("db_migrate", request, { ...preview, impact: { ...(await impact()), reasons } });
}

async function outcomeOf({ path, verdict }: RunMigration, context: Context): Promise<string> {
  const types = `${context.project.template.databaseTypes} is updated`;
  if (path.startsWith(PENDING)) {
    return `Verdict: review. Nothing was applied and the types are unchanged. It is saved as ${path} for the user to approve. Keep the app working on the database as it is, and say in your summary what waits for them.`;
  }
  if (await isPasted(context)) {
    return `Verdict: accept. Saved as ${path} and not applied, because this Supabase project is connected by URL and key only. ${types}. Tell the user to run that file in Supabase's SQL editor; until then its tables don't answer.`;
  }
  const recorded = `Recorded as ${path}. ${types} and checks use the new schema`;
  return verdict === "review"
    ? `Verdict: review, and the user approved it. ${recorded}, so change all code that it affects now. The preview's database changes when you finish.`
    : `Verdict: accept. ${recorded}. The preview's database changes when you finish.`;
}

async function describe(migration: RunMigration, context: Context): Promise<string> {
  const openings = Object.entries(migration.openings).map(
    ([object, list]) => `${object} (${list.join(", ")})`,
  );
  return [
    await outcomeOf(migration, context),
    openings.length > 0 && `Open by declaration: ${openings.join("; ")}.`,
    migration.findings.length > 0 && `Findings:\n${describeFindings(migration.findings)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

export const dbMigrate = defineTool({
  name: "db_migrate",
  description: DESCRIPTION,
  input: z.object({
    name: z.string().trim().min(1).max(200).describe("Such as create_notes"),
    sql: z
      .string()
      .max(SQL_LIMITS.fileBytes)
      .regex(/\S/, "Give the migration's SQL")
      .optional()
      .describe("Required, unless you amend"),
    amend: z
      .array(z.object({ old_string: z.string(), new_string: z.string() }))
      .min(1)
      .max(50)
      .optional()
      .describe("In place of sql: changes to the SQL that was just rejected under this name"),
    access: accessSchema
      .optional()
      .describe(
        'Exceptions by table, view or bucket: {"posts": ["public_read"], "storage:avatars": ["public_read"]}. public_read: anyone reads. public_insert: anyone adds rows. shared_read: any signed-in user reads. shared_write: any signed-in user reads and writes. {"profiles.plan": ["self_set"]}: a user may choose that column of their own row. The user is shown each one, and is asked first if the table exists already. There is no public write: an app without accounts signs in anonymously.',
      ),
  }),
  step: ({ sql = "" }) => migrationStep(sql),
  pausesClock: true,
  effect: "changes",
  uses: USES,
  warm: ({ databases }) => databases.checks.warm(),
  preview: (call, context) =>
    refusing(async () => {
      const { repeats, proposal } = await judge(call, context);
      const path =
        repeats?.path ?? `${proposal?.verdict === "review" ? PENDING : MIGRATIONS}/${proposal?.name}.sql`;
      return previewChange({ path, before: undefined, after: (repeats ?? proposal).sql });
    }),
  run: (call, context) =>
    refusing(async () => {
      const { repeats, request, mayAsk, proposal } = await judge(call, context);
      if (repeats) {
        return {
          text: `This same call was made before, as ${repeats.path}, so nothing was done again. To run it once more, give it another name.`,
        };
      }
      const { name, sql, verdict, findings, openings } = proposal;
      const isPending = verdict === "review" && !(mayAsk && (await isApproved(request, proposal, context)));
      const { path, changes } = await context.ownDatabase.record(await context.work(), proposal, isPending);
      context.stage.checkUnlocked([path]);
      const migration: RunMigration = { name, path, status: "draft", verdict, findings, openings };
      await context.unstoppable(async () => {
        await context.stage.writeAsService(changes);
        await context.reportMigration(migration);
      });
      context.databases.scratch.warm(context.project, context.stage.tree);
      return {
        text: await describe(migration, context),
        details: previewChange({ path, before: undefined, after: sql }),
      };
    }),
});
