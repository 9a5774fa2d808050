import type { Account, AccountRequest, ApiKey, DayUsage } from "./accounts.ts";
import type { EnvironmentKind } from "./backend.ts";
import { BackendClient } from "./backend-client.ts";
import type { CapabilityStats, McpServerInfo, TimelineSpan } from "./capabilities.ts";
import type {
  Authorization,
  ConnectRequest,
  DatabaseInfo,
  HostedProject,
  PendingResult,
  SqlCheckInput,
  SqlCheckResult,
  SupabaseConnection,
} from "./database.ts";
import type { Advisories, Deploy, DeployRequest } from "./deploys.ts";
import type { ChangeResult } from "./editor.ts";
import { EditorClient } from "./editor-client.ts";
import type { RunEvent } from "./events.ts";
import { type FollowOptions, followEvents } from "./follow-events.ts";
import type { ModelChoice, ModelSettings, ModelTest } from "./models.ts";
import { PeopleClient } from "./people-client.ts";
import type {
  Commit,
  CommitDetail,
  FileList,
  GitImportRequest,
  ImportResult,
  ProjectChange,
  ProjectInfo,
  ProjectPage,
  PushRequest,
  PushResult,
  ReportItem,
  RestoreResult,
  SaveResult,
} from "./projects.ts";
import type { RemoteAnswer, RemoteRequest, RemoteStatus, SyncRequest } from "./remote.ts";
import type { Answer, ContinueRequest, EditRequest, ProjectUsage, Run, ScaffoldRequest } from "./runs.ts";
import type { ServiceInfo } from "./service.ts";
import type { SiteInfo } from "./site.ts";
import { SiteClient } from "./site-client.ts";
import type { ProjectDocument, ServerInfo } from "./team.ts";
import { type CallOptions, type ClientOptions, route, Transport } from "./transport.ts";

export type * from "./accounts.ts";
export type * from "./backend.ts";
export type * from "./capabilities.ts";
export type * from "./database.ts";
export type * from "./deploys.ts";
export type * from "./editor.ts";
export { hasEnded, type RunEvent, type ToolOutcome } from "./events.ts";
export type { Gap, GapKind } from "./gaps.ts";
export type * from "./jobs.ts";
export type * from "./members.ts";
export type * from "./models.ts";
export type * from "./projects.ts";
export type * from "./remote.ts";
export type * from "./runs.ts";
export type { ServiceInfo } from "./service.ts";
export type * from "./site.ts";
export type { StepWords } from "./step-words.ts";
export type * from "./team.ts";
export { ApiError, type CallOptions, type ClientOptions } from "./transport.ts";

function fileRoute(projectId: string, path: string): string {
  const names = path.split("/");
  // A URL would resolve ".." and reach another route. As one segment, the path gets to the service, which refuses it.
  const segments = names.includes("..") ? [path] : names;
  return `${route`/v1/projects/${projectId}/files`}/${segments.map(encodeURIComponent).join("/")}`;
}

/**
 * The HTTP API, typed. It runs in Node and in browsers.
 *
 * @example
 * const client = new StagewrightClient({ url: "http://127.0.0.1:8787", token });
 * const { id } = await client.scaffold({ prompt: "A habit tracker" });
 * for await (const event of client.events(id)) console.log(event.type);
 */
export class StagewrightClient {
  readonly #http: Transport;

  constructor(options: ClientOptions) {
    this.#http = new Transport(options);
  }

  service(options?: CallOptions): Promise<ServiceInfo> {
    return this.#http.json("GET", "/v1/service", options);
  }

  /** Sets the studio's session cookie from this client's token. */
  async startSession(): Promise<void> {
    await this.#http.send("POST", "/v1/session");
  }

  async endSession(): Promise<void> {
    await this.#http.send("DELETE", "/v1/session");
  }

  scaffold(request: ScaffoldRequest, options?: CallOptions): Promise<Run> {
    return this.#http.json("POST", "/v1/scaffold", { ...options, json: request });
  }

  edit(projectId: string, request: EditRequest, options?: CallOptions): Promise<Run> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/edit`, { ...options, json: request });
  }

  demo(options?: CallOptions): Promise<Run> {
    return this.#http.json("POST", "/v1/demo", options);
  }

  continue(runId: string, request: ContinueRequest = {}, options?: CallOptions): Promise<Run> {
    return this.#http.json("POST", route`/v1/runs/${runId}/continue`, { ...options, json: request });
  }

  /** With `wait`, answers when the run is waiting or has ended, or after that many seconds. */
  run(runId: string, { wait, signal }: { wait?: number; signal?: AbortSignal } = {}): Promise<Run> {
    return this.#http.json("GET", route`/v1/runs/${runId}`, { query: { wait }, signal });
  }

  events(runId: string, options: FollowOptions = {}): AsyncGenerator<RunEvent> {
    return followEvents(this.#http, runId, options);
  }

  answer(runId: string, answer: Answer): Promise<Run> {
    return this.#http.json("POST", route`/v1/runs/${runId}/answers`, { json: answer });
  }

  /** The agent gets it at its next turn. */
  sendMessage(runId: string, text: string): Promise<Run> {
    return this.#http.json("POST", route`/v1/runs/${runId}/messages`, { json: { text } });
  }

  modelSettings(): Promise<ModelSettings> {
    return this.#http.json("GET", "/v1/model");
  }

  chooseModel(choice: ModelChoice): Promise<ModelSettings> {
    return this.#http.json("PUT", "/v1/model", { json: choice });
  }

  /** Has the model make one small tool call, as if `choice` had been made. Nothing is stored. */
  testModel(choice: ModelChoice = {}, options?: CallOptions): Promise<ModelTest> {
    return this.#http.json("POST", "/v1/model/test", { ...options, json: choice });
  }

  /** The tokens and cost of all of a project's runs. */
  projectUsage(projectId: string): Promise<ProjectUsage> {
    return this.#http.json("GET", route`/v1/projects/${projectId}/usage`);
  }

  cancel(runId: string): Promise<Run> {
    return this.#http.json("POST", route`/v1/runs/${runId}/cancel`);
  }

  discardDraft(runId: string): Promise<Run> {
    return this.#http.json("DELETE", route`/v1/runs/${runId}/draft`);
  }

  /** Newest first. With `before`, those that are older than that run. */
  async runs(projectId: string, limit?: number, before?: string): Promise<Run[]> {
    const path = route`/v1/projects/${projectId}/runs`;
    return (await this.#http.json<{ runs: Run[] }>("GET", path, { query: { limit, before } })).runs;
  }

  projects(page: { limit?: number; cursor?: string } = {}): Promise<ProjectPage> {
    return this.#http.json("GET", "/v1/projects", { query: page });
  }

  project(projectId: string): Promise<ProjectInfo> {
    return this.#http.json("GET", route`/v1/projects/${projectId}`);
  }

  changeProject(projectId: string, change: ProjectChange): Promise<ProjectInfo> {
    return this.#http.json("PATCH", route`/v1/projects/${projectId}`, { json: change });
  }

  async deleteProject(projectId: string): Promise<void> {
    await this.#http.send("DELETE", route`/v1/projects/${projectId}`);
  }

  async files(projectId: string, ref?: string): Promise<FileList["files"]> {
    return (
      await this.#http.json<FileList>("GET", route`/v1/projects/${projectId}/files`, { query: { ref } })
    ).files;
  }

  file(projectId: string, path: string, ref?: string): Promise<Uint8Array<ArrayBuffer>> {
    return this.#http.bytes(fileRoute(projectId, path), { query: { ref } });
  }

  /** Commits one file. With `base`, it is refused if the file has changed since that commit. */
  saveFile(projectId: string, path: string, content: BodyInit, base?: string): Promise<SaveResult> {
    return this.#http.json("PUT", fileRoute(projectId, path), { body: content, query: { base } });
  }

  /** Commits the removal of a file, or of a folder with all that is in it. */
  deleteFile(projectId: string, path: string): Promise<ChangeResult> {
    return this.#http.json("DELETE", fileRoute(projectId, path));
  }

  /** Search, type errors, moves, undo and text changes. */
  editor(projectId: string): EditorClient {
    return new EditorClient(this.#http, projectId);
  }

  async commits(projectId: string, page: { ref?: string; limit?: number } = {}): Promise<Commit[]> {
    const path = route`/v1/projects/${projectId}/commits`;
    return (await this.#http.json<{ commits: Commit[] }>("GET", path, { query: page })).commits;
  }

  commit(projectId: string, sha: string): Promise<CommitDetail> {
    return this.#http.json("GET", route`/v1/projects/${projectId}/commits/${sha}`);
  }

  restore(projectId: string, commit: string): Promise<RestoreResult> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/restore`, { json: { commit } });
  }

  exportZip(projectId: string): Promise<Uint8Array<ArrayBuffer>> {
    return this.#http.bytes(route`/v1/projects/${projectId}/export`);
  }

  importZip(zip: BodyInit): Promise<ImportResult> {
    return this.#http.json("POST", "/v1/projects/import", {
      body: zip,
      headers: { "content-type": "application/zip" },
    });
  }

  importGit(request: GitImportRequest): Promise<ImportResult> {
    return this.#http.json("POST", "/v1/projects/import", { json: request });
  }

  push(projectId: string, request: PushRequest): Promise<PushResult> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/push`, { json: request });
  }

  /** Empty for a project that wasn't imported. */
  async importReport(projectId: string): Promise<ReportItem[]> {
    const path = route`/v1/projects/${projectId}/import-report`;
    return (await this.#http.json<{ report: ReportItem[] }>("GET", path)).report;
  }

  async remote(projectId: string): Promise<RemoteStatus | null> {
    return (await this.#http.json<RemoteAnswer>("GET", route`/v1/projects/${projectId}/remote`)).remote;
  }

  /** Remembers the remote, and brings both sides in step. */
  setRemote(projectId: string, request: RemoteRequest): Promise<RemoteStatus> {
    return this.#http.json("PUT", route`/v1/projects/${projectId}/remote`, { json: request });
  }

  syncRemote(projectId: string, request: SyncRequest = {}): Promise<RemoteStatus> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/remote/sync`, { json: request });
  }

  async forgetRemote(projectId: string): Promise<void> {
    await this.#http.send("DELETE", route`/v1/projects/${projectId}/remote`);
  }

  checkSql(request: SqlCheckInput, options?: CallOptions): Promise<SqlCheckResult> {
    return this.#http.json("POST", "/v1/sql/check", { ...options, json: request });
  }

  database(
    projectId: string,
    { env, ...options }: CallOptions & { env?: EnvironmentKind } = {},
  ): Promise<DatabaseInfo> {
    return this.#http.json("GET", route`/v1/projects/${projectId}/database`, { ...options, query: { env } });
  }

  /** An app's rows, users, files, mail, logs, snapshots and settings. With no `env` it is the preview's, and a variable is set for both. */
  backend(projectId: string, env?: EnvironmentKind): BackendClient {
    return new BackendClient(this.#http, projectId, env);
  }

  /** Checks pending SQL again and applies it. */
  approvePending(projectId: string, name: string): Promise<PendingResult> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/database/pending/${name}/approve`);
  }

  /** Records pending SQL that the owner ran on the hosted database. */
  markPendingApplied(projectId: string, name: string): Promise<PendingResult> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/database/pending/${name}/mark-applied`);
  }

  discardPending(projectId: string, name: string): Promise<PendingResult> {
    return this.#http.json("DELETE", route`/v1/projects/${projectId}/database/pending/${name}`);
  }

  supabase(projectId: string, env?: EnvironmentKind): Promise<SupabaseConnection> {
    return this.#http.json("GET", route`/v1/projects/${projectId}/supabase`, { query: { env } });
  }

  /** Sets the mode. The preview moves at once and gets the migrations that it lacks. Live moves with the next publish. */
  connectSupabase(
    projectId: string,
    request: ConnectRequest,
    env?: EnvironmentKind,
  ): Promise<SupabaseConnection> {
    return this.#http.json("PUT", route`/v1/projects/${projectId}/supabase`, {
      json: request,
      query: { env },
    });
  }

  /** Forgets the account and goes back to the embedded database. */
  disconnectSupabase(projectId: string, env?: EnvironmentKind): Promise<SupabaseConnection> {
    return this.#http.json("DELETE", route`/v1/projects/${projectId}/supabase`, { query: { env } });
  }

  /** The browser comes back to `/projects/{id}/database`, with `?supabase=authorized` or `?supabase_error=…`. */
  authorizeSupabase(projectId: string): Promise<Authorization> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/supabase/oauth`);
  }

  async supabaseProjects(projectId: string): Promise<HostedProject[]> {
    const path = route`/v1/projects/${projectId}/supabase/projects`;
    return (await this.#http.json<{ projects: HostedProject[] }>("GET", path)).projects;
  }

  deploy(projectId: string, request: DeployRequest = {}): Promise<Deploy> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/deploys`, { json: request });
  }

  async deploys(projectId: string): Promise<Deploy[]> {
    return (await this.#http.json<{ deploys: Deploy[] }>("GET", route`/v1/projects/${projectId}/deploys`))
      .deploys;
  }

  /** With `wait`, answers when the deploy has ended, or after that many seconds. */
  getDeploy(projectId: string, deployId: string, wait?: number): Promise<Deploy> {
    return this.#http.json("GET", route`/v1/projects/${projectId}/deploys/${deployId}`, { query: { wait } });
  }

  advisories(projectId: string): Promise<Advisories> {
    return this.#http.json("GET", route`/v1/projects/${projectId}/advisories`);
  }

  /** Puts an earlier deploy live, or one that was held. Unless confirmed, it rejects if its rehearsal fails. */
  rollBack(projectId: string, deployId: string, options: { confirm?: boolean } = {}): Promise<Deploy> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/deploys/${deployId}/rollback`, {
      json: options,
    });
  }

  site(projectId: string): Promise<SiteInfo> {
    return this.#http.json("GET", route`/v1/projects/${projectId}/site`);
  }

  /** The project's members and locks. */
  people(projectId: string): PeopleClient {
    return new PeopleClient(this.#http, projectId);
  }

  /** The site's name, domains and password, and what its visitors met. */
  liveSite(projectId: string): SiteClient {
    return new SiteClient(this.#http, projectId);
  }

  /** The old address stops working. */
  renewPreview(projectId: string): Promise<ProjectInfo> {
    return this.#http.json("POST", route`/v1/projects/${projectId}/preview/renew`);
  }

  /** Its data stays, and the next publish or rollback brings it back. */
  async takeOffline(projectId: string): Promise<void> {
    await this.#http.send("DELETE", route`/v1/projects/${projectId}/site`);
  }

  async servers(projectId: string): Promise<ServerInfo[]> {
    return (await this.#http.json<{ servers: ServerInfo[] }>("GET", route`/v1/projects/${projectId}/servers`))
      .servers;
  }

  /** The latest background commands that ended by themselves. */
  async endedServers(projectId: string): Promise<ServerInfo[]> {
    const path = route`/v1/projects/${projectId}/servers`;
    return (await this.#http.json<{ ended?: ServerInfo[] }>("GET", path)).ended ?? [];
  }

  async stopServer(projectId: string, serverId: string): Promise<void> {
    await this.#http.send("DELETE", route`/v1/projects/${projectId}/servers/${serverId}`);
  }

  async documents(projectId: string): Promise<ProjectDocument[]> {
    const path = route`/v1/projects/${projectId}/documents`;
    return (await this.#http.json<{ documents: ProjectDocument[] }>("GET", path)).documents;
  }

  capabilities(): Promise<{ servers: McpServerInfo[]; stats: CapabilityStats[] }> {
    return this.#http.json("GET", "/v1/capabilities");
  }

  async timeline(runId: string): Promise<TimelineSpan[]> {
    return (await this.#http.json<{ spans: TimelineSpan[] }>("GET", route`/v1/runs/${runId}/timeline`)).spans;
  }

  createAccount(request: AccountRequest): Promise<Account> {
    return this.#http.json("POST", "/v1/accounts", { json: request });
  }

  accounts(
    page: { limit?: number; cursor?: string } = {},
  ): Promise<{ accounts: Account[]; next: string | null }> {
    return this.#http.json("GET", "/v1/accounts", { query: page });
  }

  account(accountId = "me"): Promise<Account> {
    return this.#http.json("GET", route`/v1/accounts/${accountId}`);
  }

  updateAccount(accountId: string, change: Partial<AccountRequest>): Promise<Account> {
    return this.#http.json("PATCH", route`/v1/accounts/${accountId}`, { json: change });
  }

  async deleteAccount(accountId: string): Promise<void> {
    await this.#http.send("DELETE", route`/v1/accounts/${accountId}`);
  }

  async usage(accountId = "me"): Promise<DayUsage[]> {
    return (await this.#http.json<{ days: DayUsage[] }>("GET", route`/v1/accounts/${accountId}/usage`)).days;
  }

  createKey(accountId: string): Promise<Required<ApiKey>> {
    return this.#http.json("POST", route`/v1/accounts/${accountId}/keys`);
  }

  async keys(accountId: string): Promise<ApiKey[]> {
    return (await this.#http.json<{ keys: ApiKey[] }>("GET", route`/v1/accounts/${accountId}/keys`)).keys;
  }

  async revokeKey(accountId: string, keyId: string): Promise<void> {
    await this.#http.send("DELETE", route`/v1/accounts/${accountId}/keys/${keyId}`);
  }

  async secretNames(projectId: string): Promise<string[]> {
    return (await this.#http.json<{ names: string[] }>("GET", route`/v1/projects/${projectId}/secrets`))
      .names;
  }

  async deleteSecret(projectId: string, name: string): Promise<void> {
    await this.#http.send("DELETE", route`/v1/projects/${projectId}/secrets/${name}`);
  }
}
