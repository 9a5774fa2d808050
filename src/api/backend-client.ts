import type {
  AppLimits,
  AppUser,
  AuthChange,
  AuthSettings,
  DataImport,
  DataImportQuery,
  EnvironmentKind,
  LimitsAndUse,
  LogEntry,
  MailMessage,
  PendingDetail,
  ProviderChange,
  Restored,
  RestoreLoss,
  RestoreRequest,
  RowChange,
  RowPage,
  SignInName,
  SignInProvider,
  Snapshot,
  SqlResult,
  StoredFile,
  ValuesQuery,
  Variable,
} from "./backend.ts";
import type { HostedAuth, HostedAuthOffer, SupabaseConnection } from "./database.ts";
import type { Job, JobRun } from "./jobs.ts";
import { route, type Transport } from "./transport.ts";

type Row = Record<string, unknown>;
type Page = { limit?: number; cursor?: string; search?: string };
type FileName = Pick<StoredFile, "bucket" | "name">;

/** What the owner sees and sets of one app's backend. */
export class BackendClient {
  readonly #http: Transport;
  readonly #base: string;
  readonly #env: EnvironmentKind | undefined;

  constructor(http: Transport, projectId: string, env?: EnvironmentKind) {
    this.#http = http;
    this.#env = env;
    this.#base = route`/v1/projects/${projectId}`;
  }

  rows(table: string, query: Page & ValuesQuery & { sort?: string } = {}): Promise<RowPage> {
    return this.#json("GET", this.#base + route`/database/tables/${table}/rows`, { query });
  }

  addRow(table: string, values: Row, query: ValuesQuery = {}): Promise<Row> {
    return this.#changeRow("POST", table, { values }, query);
  }

  changeRow(table: string, key: Row, values: Row, query: ValuesQuery = {}): Promise<Row> {
    return this.#changeRow("PATCH", table, { key, values }, query);
  }

  deleteRow(table: string, key: Row, query: ValuesQuery = {}): Promise<Row> {
    return this.#changeRow("DELETE", table, { key }, query);
  }

  /** Below the service's address. */
  csvPath(table: string, query: { sort?: string; search?: string } = {}): string {
    const given = Object.entries({ ...query, env: this.#env }).filter((entry): entry is [string, string] =>
      Boolean(entry[1]),
    );
    return `${this.#base}${route`/database/tables/${table}/csv`}?${new URLSearchParams(given)}`;
  }

  /** `file` is a dump, or with `table` a CSV. */
  importData({ preview, replace, ...source }: DataImportQuery, file?: BodyInit): Promise<DataImport> {
    const query = { ...source, preview: preview?.toString(), replace: replace?.toString() };
    const headers = { "content-type": "application/octet-stream" };
    return this.#json("POST", `${this.#base}/database/import`, { query, headers, body: file });
  }

  query(sql: string, query: ValuesQuery = {}): Promise<SqlResult> {
    return this.#json("POST", `${this.#base}/database/query`, { json: { sql }, query });
  }

  users(query: Page = {}): Promise<{ users: AppUser[]; next: string | null }> {
    return this.#json("GET", `${this.#base}/database/users`, { query });
  }

  setAdmin(userId: string, admin: boolean): Promise<AppUser> {
    return this.#json("PATCH", this.#base + route`/database/users/${userId}`, { json: { admin } });
  }

  files(query: Page = {}): Promise<{ files: StoredFile[]; next: string | null }> {
    return this.#json("GET", `${this.#base}/database/files`, { query });
  }

  filePath({ bucket, name }: FileName): string {
    return `${this.#base}/database/file?${new URLSearchParams({ bucket, name, ...(this.#env && { env: this.#env }) })}`;
  }

  async deleteFile(file: FileName): Promise<void> {
    await this.#http.send("DELETE", this.filePath(file));
  }

  pending(name: string): Promise<PendingDetail> {
    return this.#json("GET", this.#base + route`/database/pending/${name}`);
  }

  async snapshots(): Promise<Snapshot[]> {
    return (await this.#json<{ snapshots: Snapshot[] }>("GET", `${this.#base}/database/snapshots`)).snapshots;
  }

  /** What restoring it whole would lose. */
  restoreLoss(id: string): Promise<RestoreLoss> {
    return this.#json("GET", this.#base + route`/database/snapshots/${id}`);
  }

  restoreSnapshot(id: string, request: RestoreRequest = {}): Promise<Restored> {
    return this.#json("POST", this.#base + route`/database/snapshots/${id}/restore`, { json: request });
  }

  /** Makes the preview's database a copy of live's, or an empty one, with head's migrations. */
  async refreshPreview(from: "live" | "migrations" = "live"): Promise<void> {
    await this.#http.send("POST", `${this.#base}/database/refresh`, { json: { from } });
  }

  /** With `limits`, changes those. */
  limits(limits?: Partial<AppLimits>): Promise<LimitsAndUse> {
    return this.#json(limits ? "PUT" : "GET", `${this.#base}/limits`, { json: limits });
  }

  async mail(): Promise<MailMessage[]> {
    return (await this.#json<{ messages: MailMessage[] }>("GET", `${this.#base}/mail`)).messages;
  }

  async logs(): Promise<LogEntry[]> {
    return (await this.#json<{ logs: LogEntry[] }>("GET", `${this.#base}/logs`)).logs;
  }

  async variables(): Promise<Variable[]> {
    return (await this.#json<{ variables: Variable[] }>("GET", `${this.#base}/env`)).variables;
  }

  setVariable(name: string, value: string): Promise<Variable> {
    return this.#json("PUT", this.#base + route`/env/${name}`, { json: { value } });
  }

  async deleteVariable(name: string): Promise<void> {
    await this.#http.send("DELETE", this.#base + route`/env/${name}`, { query: { env: this.#env } });
  }

  /** With `hosts`, replaces the list. */
  async outbound(hosts?: string[]): Promise<string[]> {
    const call = { json: hosts && { hosts } };
    return (await this.#json<{ hosts: string[] }>(hosts ? "PUT" : "GET", `${this.#base}/outbound`, call))
      .hosts;
  }

  /** With `settings`, changes them. */
  auth(settings?: AuthChange): Promise<AuthSettings> {
    return this.#json(settings ? "PUT" : "GET", `${this.#base}/auth`, { json: settings });
  }

  async providers(): Promise<SignInProvider[]> {
    return (await this.#json<{ providers: SignInProvider[] }>("GET", `${this.#base}/auth/providers`))
      .providers;
  }

  setProvider(name: SignInName, client: ProviderChange = {}): Promise<SignInProvider> {
    return this.#json("PUT", this.#base + route`/auth/providers/${name}`, { json: client });
  }

  async removeProvider(name: SignInName): Promise<void> {
    await this.#http.send("DELETE", this.#base + route`/auth/providers/${name}`, {
      query: { env: this.#env },
    });
  }

  async jobs(): Promise<Job[]> {
    return (await this.#json<{ jobs: Job[] }>("GET", `${this.#base}/jobs`)).jobs;
  }

  runJob(name: string): Promise<JobRun> {
    return this.#json("POST", this.#base + route`/jobs/${name}/run`);
  }

  useAccessToken(token: string): Promise<SupabaseConnection> {
    return this.#json("PUT", `${this.#base}/supabase/token`, { json: { token } });
  }

  async deployFunctions(): Promise<void> {
    await this.#http.send("POST", `${this.#base}/supabase/functions`, { query: { env: this.#env } });
  }

  hostedAuth(): Promise<HostedAuthOffer> {
    return this.#json("GET", `${this.#base}/supabase/auth`);
  }

  setHostedAuth(settings: Partial<HostedAuth>): Promise<HostedAuth> {
    return this.#json("PUT", `${this.#base}/supabase/auth`, { json: settings });
  }

  #json<Reply>(method: string, path: string, call: Parameters<Transport["json"]>[2] = {}): Promise<Reply> {
    return this.#http.json(method, path, { ...call, query: { ...call.query, env: this.#env } });
  }

  async #changeRow(method: string, table: string, json: RowChange, query: ValuesQuery): Promise<Row> {
    return (
      await this.#json<{ row: Row }>(method, this.#base + route`/database/tables/${table}/rows`, {
        json,
        query,
      })
    ).row;
  }
}
