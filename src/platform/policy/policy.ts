import { readdir, readFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { z } from "zod";
import { accountLimitsSchema } from "../../api/accounts.ts";
import { appLimitsSchema } from "../../api/backend.ts";
import { webFetchSchema } from "../../api/runs.ts";
import { messageOf, undefinedIfMissing } from "../errors.ts";

const count = z.number().int().positive();
// Longer waits overflow a timer.
const seconds = z.number().positive().max(86_400);
const runCaps = z.strictObject({ turns: count, seconds });

/** Must match a whole name: `react` doesn't let `react-anything` in. */
const wholeNamePattern = z.string().transform((source, context) => {
  try {
    return new RegExp(`^(?:${source})$`);
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});

const schemas = {
  caps: z.strictObject({
    scaffold: runCaps,
    edit: runCaps,
    answerSeconds: seconds,
    questionsPerRun: z.number().int().min(0),
    externalCallsPerTurn: count,
    searchSeconds: seconds,
  }),
  files: z.strictObject({
    maxWriteBytes: count,
    maxFileBytes: count,
    maxFiles: count,
    maxStageBytes: count,
    outsideFolders: z.array(z.string().refine(isAbsolute, "Give an absolute path")),
    hidden: z.array(z.string().min(1)),
    protected: z.array(z.strictObject({ paths: z.array(z.string().min(1)), instead: z.string() })),
  }),
  accounts: z.strictObject({
    limits: accountLimitsSchema,
    webhookRetries: z.number().int().min(0),
    webhookFirstRetrySeconds: count,
  }),
  apps: appLimitsSchema,
  storage: z.strictObject({
    draftsPerProject: count,
    snapshotsPerProject: count,
    dailySnapshots: count,
    /** For each environment. The newest two are kept whatever their size. */
    snapshotBytes: count,
    eventDays: count,
    cacheBytes: count,
    collectEverySeconds: seconds,
  }),
  imports: z.strictObject({
    maxUploadBytes: count,
    maxEntries: count,
    leaveOut: z.array(z.strictObject({ paths: z.array(z.string().min(1)), reason: z.string() })),
  }),
  packages: z.strictObject({
    maxPerCall: count,
    allow: z.array(wholeNamePattern),
    /** Beside `allow`. These need a secret, or a server. */
    allowInFunctions: z.array(wholeNamePattern),
    deny: z.array(wholeNamePattern),
  }),
  commands: z.strictObject({
    seconds,
    silentSeconds: seconds,
    memoryMb: count,
    keptBytes: count,
    shownCharacters: count,
    maxServers: count,
    scratchFolders: z.array(z.string()),
    alwaysAsk: z.array(wholeNamePattern),
  }),
  web: z.strictObject({
    seconds,
    maxBytes: count,
    maxRedirects: count,
    allowPrivate: z.array(z.string().min(1)),
  }),
  profiles: z.record(
    z.string(),
    z.strictObject({
      description: z.string(),
      tools: z.array(z.string()),
      /** `Read` also takes images, PDFs and notebooks. */
      readsMedia: z.boolean().default(false),
      /** Tools that wait for the user even in an unsupervised run. `ask` offers "approve all for this run". */
      approvals: z.record(z.string(), z.enum(["ask", "always_ask"])).default({}),
      /** Replaces the number in caps.json. */
      questionsPerRun: z.number().int().min(0).optional(),
      /** The default for `web_fetch`. A run may choose another, unless this is `off`. */
      webFetch: webFetchSchema.default("off"),
      /** Whether a run may select bridged MCP servers, and whether their calls wait for the user. */
      mcpServers: z.enum(["off", "ask", "on"]).default("off"),
      /** Makes this a profile of roles, and names the one that begins in each mode. */
      firstRole: z.strictObject({ build: z.string(), plan: z.string() }).optional(),
    }),
  ),
  roles: z.record(
    z.string().regex(/^[\w-]{1,40}$/),
    z.strictObject({ description: z.string(), prompt: z.string(), tools: z.array(z.string()) }),
  ),
};

export type Policy = { [Name in keyof typeof schemas]: z.infer<(typeof schemas)[Name]> };

async function readObject(file: string): Promise<object | undefined> {
  const bytes = await readFile(file).catch(undefinedIfMissing);
  try {
    return bytes && z.looseObject({}).parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    throw new Error(`${file} must hold one JSON object: ${messageOf(error)}`);
  }
}

async function checkOverrideNames(dir: string): Promise<void> {
  const names = await readdir(dir).catch(undefinedIfMissing);
  if (!names) {
    throw new Error(
      `STAGEWRIGHT_POLICY_DIR is ${dir}, which doesn't exist. Create it or unset the variable.`,
    );
  }
  const known = Object.keys(schemas).map((name) => `${name}.json`);
  const stray = names.find((name) => /\.json$/i.test(name) && !known.includes(name));
  if (stray) {
    throw new Error(`${join(dir, stray)} is not a policy file. Name it one of: ${known.join(", ")}.`);
  }
}

/** Loads and checks `policies/`. Each top-level key of a file in `overrideDir` replaces the default's. */
export async function loadPolicy(defaultDir: string, overrideDir?: string): Promise<Policy> {
  if (overrideDir) {
    await checkOverrideNames(overrideDir);
  }
  const policy: Record<string, unknown> = {};
  for (const [name, schema] of Object.entries(schemas)) {
    const defaults = await readObject(join(defaultDir, `${name}.json`));
    const overrides = overrideDir ? await readObject(join(overrideDir, `${name}.json`)) : undefined;
    const parsed = schema.safeParse({ ...defaults, ...overrides });
    if (!parsed.success) {
      const file = join(overrides && overrideDir ? overrideDir : defaultDir, `${name}.json`);
      throw new Error(`${file} is invalid:\n${z.prettifyError(parsed.error)}`);
    }
    policy[name] = parsed.data;
  }
  return policy as Policy;
}
