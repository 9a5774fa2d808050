import { totalmem } from "node:os";
import { resolve } from "node:path";
import { unescape as unescapeUserInfo } from "node:querystring";
import envPaths from "env-paths";
import { z } from "zod";

const port = z.coerce.number().int().min(0).max(65_535);
const httpUrl = z.url({ protocol: /^https?$/ });
const postgresUrl = z
  .string()
  .regex(/^postgres(ql)?:\/\//i, "Give a URL such as postgres://user:password@host:5432/database");
const originList = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .pipe(z.array(httpUrl.transform((url) => new URL(url).origin)));

const environmentSchema = z.object({
  STAGEWRIGHT_HOST: z.string().default("127.0.0.1"),
  STAGEWRIGHT_PORT: port.default(8787),
  STAGEWRIGHT_PREVIEW_PORT: port.default(8788),
  STAGEWRIGHT_URL: httpUrl.optional(),
  STAGEWRIGHT_PUBLIC_URL: httpUrl.optional(),
  STAGEWRIGHT_PREVIEW_URL: httpUrl.optional(),
  STAGEWRIGHT_ALLOWED_ORIGINS: originList.default([]),
  STAGEWRIGHT_DATA_DIR: z.string().optional(),
  STAGEWRIGHT_CACHE_DIR: z.string().optional(),
  STAGEWRIGHT_POLICY_DIR: z.string().optional(),
  STAGEWRIGHT_TEMPLATE_DIR: z.string().optional(),
  STAGEWRIGHT_API_TOKEN: z.string().optional(),
  STAGEWRIGHT_CONCURRENCY: z.coerce.number().int().min(0).default(10),
  STAGEWRIGHT_DRAIN_SECONDS: z.coerce.number().min(0).max(86_400).default(25),
  STAGEWRIGHT_BROWSER: z.string().optional(),
  STAGEWRIGHT_INSTALL_MISSING: z.stringbool().default(true),
  STAGEWRIGHT_MODEL: z.string().default("claude-sonnet-5-6"),
  PEXELS_API_KEY: z.string().optional(),
  STAGEWRIGHT_PEXELS_URL: httpUrl.default("https://api.pexels.com"),
  GEMINI_API_KEY: z.string().optional(),
  STAGEWRIGHT_GEMINI_URL: httpUrl.default("https://generativelanguage.googleapis.com"),
  STAGEWRIGHT_IMAGE_MODEL: z.string().default("gemini-3.1-flash-image"),
  BRAVE_API_KEY: z.string().optional(),
  STAGEWRIGHT_SEARCH_URL: httpUrl.optional(),
  STAGEWRIGHT_GOOGLE_SIGN_IN_URL: httpUrl.optional(),
  STAGEWRIGHT_GITHUB_SIGN_IN_URL: httpUrl.optional(),
  STAGEWRIGHT_EDGE_URL: httpUrl.optional(),
  STAGEWRIGHT_EDGE_TOKEN: z.string().optional(),
  STAGEWRIGHT_DATABASE_URL: postgresUrl.optional(),
  STAGEWRIGHT_APPS_DATABASE_URL: postgresUrl.optional(),
  STAGEWRIGHT_TRUSTED_PROXIES: z.coerce.number().int().min(0).max(10).default(0),
  STAGEWRIGHT_S3_BUCKET: z.string().optional(),
  STAGEWRIGHT_S3_PREFIX: z.string().default(""),
  STAGEWRIGHT_S3_ENDPOINT: httpUrl.optional(),
  STAGEWRIGHT_S3_REGION: z.string().default("us-east-1"),
  STAGEWRIGHT_S3_PATH_STYLE: z.stringbool().optional(),
  STAGEWRIGHT_S3_ACCESS_KEY_ID: z.string().optional(),
  STAGEWRIGHT_S3_SECRET_ACCESS_KEY: z.string().optional(),
  STAGEWRIGHT_NODE_HOST: z.string().optional(),
  STAGEWRIGHT_NODE_PORT: port.default(0),
  // pg-boss takes no shorter heartbeat.
  STAGEWRIGHT_LEASE_SECONDS: z.coerce.number().int().min(10).max(3600).default(15),
  STAGEWRIGHT_MAX_DATABASES: z.coerce.number().int().min(1).optional(),
  STAGEWRIGHT_SMTP_URL: z
    .url({ protocol: /^smtps?$/, error: "Give a URL such as smtps://user:password@host:465" })
    .optional(),
  STAGEWRIGHT_MAIL_FROM: z.string().optional(),
  STAGEWRIGHT_MCP_CONFIG: z.string().optional(),
  STAGEWRIGHT_LOG: z.enum(["activity", "errors"]).default("errors"),
  STAGEWRIGHT_SANDBOX: z.enum(["bubblewrap", "none"]).default("bubblewrap"),
  ANTHROPIC_API_KEY: z.string().optional(),
  ANTHROPIC_BASE_URL: httpUrl.default("https://api.anthropic.com"),
  OPENAI_API_KEY: z.string().optional(),
  OPENAI_BASE_URL: httpUrl.default("https://api.openai.com/v1"),
  OPENROUTER_API_KEY: z.string().optional(),
  STAGEWRIGHT_OPENROUTER_URL: httpUrl.default("https://openrouter.ai/api/v1"),
  OLLAMA_API_KEY: z.string().optional(),
  STAGEWRIGHT_OLLAMA_URL: httpUrl.default("http://127.0.0.1:11434/v1"),
  STAGEWRIGHT_COMPATIBLE_URL: httpUrl.optional(),
  STAGEWRIGHT_COMPATIBLE_KEY: z.string().optional(),
  SUPABASE_OAUTH_CLIENT_ID: z.string().optional(),
  SUPABASE_OAUTH_CLIENT_SECRET: z.string().optional(),
  STAGEWRIGHT_SUPABASE_API_URL: httpUrl.default("https://api.supabase.com"),
});

export const SETTING_NAMES = Object.keys(environmentSchema.shape);

export type Settings = ReturnType<typeof readSettings>;

export type ClusterSettings = NonNullable<Settings["cluster"]>;

type Values = z.infer<typeof environmentSchema>;

export class SettingsError extends Error {}

function wrongSettings(faults: string[]): SettingsError {
  return new SettingsError(`Correct or unset these environment variables:\n${faults.join("\n")}`);
}

/** What several machines share. Nothing for a service that keeps everything in its data folder. */
function clusterSettings(values: Values) {
  const { STAGEWRIGHT_DATABASE_URL: databaseUrl, STAGEWRIGHT_S3_BUCKET: bucket } = values;
  const { STAGEWRIGHT_S3_ACCESS_KEY_ID: accessKeyId, STAGEWRIGHT_S3_SECRET_ACCESS_KEY: secretAccessKey } =
    values;
  if (!databaseUrl && !bucket) {
    if (values.STAGEWRIGHT_CONCURRENCY === 0) {
      throw wrongSettings(["STAGEWRIGHT_CONCURRENCY: On one machine, 0 would leave every run in the queue"]);
    }
    return undefined;
  }
  if (!databaseUrl || !bucket) {
    throw wrongSettings(["STAGEWRIGHT_DATABASE_URL, STAGEWRIGHT_S3_BUCKET: Set both, or neither"]);
  }
  if (!values.STAGEWRIGHT_APPS_DATABASE_URL) {
    throw wrongSettings([
      "STAGEWRIGHT_APPS_DATABASE_URL: Several machines need a second Postgres server, for the apps' databases. Those that are stored move there at the next start",
    ]);
  }
  if (Boolean(accessKeyId) !== Boolean(secretAccessKey)) {
    throw wrongSettings([
      "STAGEWRIGHT_S3_ACCESS_KEY_ID, STAGEWRIGHT_S3_SECRET_ACCESS_KEY: Set both, or neither",
    ]);
  }
  return {
    databaseUrl,
    leaseSeconds: values.STAGEWRIGHT_LEASE_SECONDS,
    nodeHost: values.STAGEWRIGHT_NODE_HOST,
    nodePort: values.STAGEWRIGHT_NODE_PORT,
    s3: {
      bucket,
      prefix: values.STAGEWRIGHT_S3_PREFIX,
      endpoint: values.STAGEWRIGHT_S3_ENDPOINT,
      region: values.STAGEWRIGHT_S3_REGION,
      forcePathStyle: values.STAGEWRIGHT_S3_PATH_STYLE ?? values.STAGEWRIGHT_S3_ENDPOINT !== undefined,
      credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined,
    },
  };
}

function smtpSettings({ STAGEWRIGHT_SMTP_URL: url, STAGEWRIGHT_MAIL_FROM: from }: Values) {
  if (url && !from) {
    throw wrongSettings([
      "STAGEWRIGHT_MAIL_FROM: With STAGEWRIGHT_SMTP_URL, give the sender, such as apps@example.com",
    ]);
  }
  return url && from ? { url, from } : undefined;
}

/** One for each GiB of memory: a running database takes about a quarter of that. */
function defaultMaxDatabases(): number {
  const bytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.max(4, Math.min(64, Math.floor(bytes / 2 ** 30)));
}

/** The password is also given with what surrounds it, since a short one can't be masked by itself. */
function secretsInUrl(address: string): string[] {
  const url = URL.parse(address);
  if (!url?.password) {
    return [];
  }
  const { protocol, username, password, host } = url;
  return [`${protocol}//${username}:${password}@${host}`, password, unescapeUserInfo(password)];
}

function secretsIn(values: Values): string[] {
  const named = (pattern: RegExp) =>
    Object.entries(values).flatMap(([name, value]) => (pattern.test(name) && value ? [String(value)] : []));
  return [...named(/_(KEY|TOKEN|SECRET|DATABASE_URL)$/), ...named(/_URL$/).flatMap(secretsInUrl)];
}

const userFolders = () => envPaths("stagewright", { suffix: "" });

/** For a command that needs no other setting, and must not fail over one. */
export function cacheDirIn(env: { STAGEWRIGHT_CACHE_DIR?: string }): string {
  return resolve(env.STAGEWRIGHT_CACHE_DIR?.trim() || userFolders().cache);
}

/** Reads the settings from environment variables. An empty variable counts as unset. */
export function readSettings(env: NodeJS.ProcessEnv) {
  const given = Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]);
  const parsed = environmentSchema.safeParse(Object.fromEntries(given));
  if (!parsed.success) {
    throw wrongSettings(parsed.error.issues.map((issue) => `${String(issue.path[0])}: ${issue.message}`));
  }
  const values = parsed.data;
  return {
    env,
    host: values.STAGEWRIGHT_HOST,
    port: values.STAGEWRIGHT_PORT,
    previewPort: values.STAGEWRIGHT_PREVIEW_PORT,
    serviceUrl: values.STAGEWRIGHT_URL,
    publicUrl: values.STAGEWRIGHT_PUBLIC_URL,
    previewUrl: values.STAGEWRIGHT_PREVIEW_URL,
    allowedOrigins: values.STAGEWRIGHT_ALLOWED_ORIGINS,
    dataDir: resolve(values.STAGEWRIGHT_DATA_DIR ?? userFolders().data),
    cacheDir: cacheDirIn(values),
    policyDir: values.STAGEWRIGHT_POLICY_DIR,
    templateDir: values.STAGEWRIGHT_TEMPLATE_DIR,
    apiToken: values.STAGEWRIGHT_API_TOKEN,
    concurrency: values.STAGEWRIGHT_CONCURRENCY,
    drainSeconds: values.STAGEWRIGHT_DRAIN_SECONDS,
    cluster: clusterSettings(values),
    browserPath: values.STAGEWRIGHT_BROWSER,
    installsMissing: values.STAGEWRIGHT_INSTALL_MISSING,
    models: {
      model: values.STAGEWRIGHT_MODEL,
      providers: {
        anthropic: { key: values.ANTHROPIC_API_KEY, url: values.ANTHROPIC_BASE_URL },
        openai: { key: values.OPENAI_API_KEY, url: values.OPENAI_BASE_URL },
        google: { key: values.GEMINI_API_KEY, url: values.STAGEWRIGHT_GEMINI_URL },
        openrouter: { key: values.OPENROUTER_API_KEY, url: values.STAGEWRIGHT_OPENROUTER_URL },
        ollama: { key: values.OLLAMA_API_KEY, url: values.STAGEWRIGHT_OLLAMA_URL },
        compatible: { key: values.STAGEWRIGHT_COMPATIBLE_KEY, url: values.STAGEWRIGHT_COMPATIBLE_URL },
      },
    },
    pexels: { apiKey: values.PEXELS_API_KEY, url: values.STAGEWRIGHT_PEXELS_URL },
    gemini: {
      apiKey: values.GEMINI_API_KEY,
      url: values.STAGEWRIGHT_GEMINI_URL,
      model: values.STAGEWRIGHT_IMAGE_MODEL,
    },
    search: { url: values.STAGEWRIGHT_SEARCH_URL, braveKey: values.BRAVE_API_KEY },
    edge: { url: values.STAGEWRIGHT_EDGE_URL, token: values.STAGEWRIGHT_EDGE_TOKEN },
    signInUrls: {
      google: values.STAGEWRIGHT_GOOGLE_SIGN_IN_URL,
      github: values.STAGEWRIGHT_GITHUB_SIGN_IN_URL,
    },
    appsDatabaseUrl: values.STAGEWRIGHT_APPS_DATABASE_URL,
    trustedProxies: values.STAGEWRIGHT_TRUSTED_PROXIES,
    maxDatabases: values.STAGEWRIGHT_MAX_DATABASES ?? defaultMaxDatabases(),
    smtp: smtpSettings(values),
    mcpConfig: values.STAGEWRIGHT_MCP_CONFIG,
    logsActivity: values.STAGEWRIGHT_LOG === "activity",
    isSandboxOff: values.STAGEWRIGHT_SANDBOX === "none",
    /** Every value that must be masked wherever it turns up. */
    secrets: secretsIn(values),
    supabase: {
      clientId: values.SUPABASE_OAUTH_CLIENT_ID,
      clientSecret: values.SUPABASE_OAUTH_CLIENT_SECRET,
      apiUrl: values.STAGEWRIGHT_SUPABASE_API_URL,
    },
  };
}
