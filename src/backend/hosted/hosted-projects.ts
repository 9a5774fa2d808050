import { loadModule } from "libpg-query";
import { messageOf, RequestError } from "../../platform/errors.ts";
import { projectApp } from "../../preview/project-app.ts";
import { type Project, treeAt } from "../../projects/projects.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Backend } from "../backend.ts";
import { type Checks, hashOf } from "../checks.ts";
import {
  type Connection,
  type Environment,
  type Environments,
  hostedStateOf,
  type Place,
} from "../environments/environments.ts";
import type { Functions } from "../functions/functions.ts";
import { MIGRATIONS, type Migration, type MigrationFile, sqlFilesIn } from "../migration-files.ts";
import type { AppLogs } from "../owner/app-logs.ts";
import type { Mail } from "../owner/mail.ts";
import type { Sealed, Variables } from "../owner/variables.ts";
import { digestOf } from "../schema/compare.ts";
import { sql } from "../sql/database.ts";
import type { Accounts } from "./accounts.ts";
import { hostedBackend, pasteBackend } from "./hosted-backend.ts";
import type { RemoteProject } from "./remote-project.ts";

const VAULTED = /'(project_url|anon_key|publishable_key)'/;

/** What an embedded database's Vault has from the start, so that a job finds its functions there too. */
function vaultSql({ url, anonKey }: { url: string; anonKey: string }): string {
  return sql`select vault.create_secret(value, name)
    from (values ('project_url', ${url}), ('anon_key', ${anonKey}), ('publishable_key', ${anonKey})) given (name, value)
    where not exists (select from vault.secrets where secrets.name = given.name)`;
}

type Parts = {
  accounts: Accounts;
  environments: Environments;
  checks: Checks;
  functions: Functions;
  variables: Variables;
  logs: AppLogs;
  mail: Mail;
  /** Keys the hashes of secrets, which are stored in the clear. */
  salt: string;
};

/** What is sent to the hosted projects that environments use. A caller that changes one holds the project's lock. */
export class HostedProjects {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  remoteOf(projectId: string, connection: Connection): RemoteProject {
    if (connection.mode !== "oauth") {
      throw new RequestError(
        409,
        "not_hosted",
        "This needs a project in your Supabase account. Connect one first.",
      );
    }
    return this.#parts.accounts.project(projectId, connection.projectRef);
  }

  backendOf(project: Project, environment: Environment): Backend {
    const { connection } = environment;
    if (connection.mode === "paste") {
      return pasteBackend(connection, hostedStateOf(environment, connection.url));
    }
    const remote = this.remoteOf(project.id, connection);
    const { anonKey } = connection as Extract<Connection, { mode: "oauth" }>;
    return hostedBackend(
      { url: remote.url, anonKey },
      remote,
      hostedStateOf(environment, remote.url),
      this.#parts.checks.of(project.accountId),
    );
  }

  /** Applies migrations together, or for a pasted project notes that its owner has run them. */
  async apply(
    { connection, ...place }: Place & { connection: Connection },
    files: Migration[],
    { ranByHand = false } = {},
  ): Promise<void> {
    if (connection.mode === "embedded" || files.length === 0) {
      return;
    }
    await loadModule();
    if (connection.mode === "oauth") {
      const remote = this.remoteOf(place.projectId, connection);
      await remote.apply(files, ranByHand ? "record" : "apply");
      await (files.some((file) => VAULTED.test(file.sql)) && remote.query(vaultSql(connection)));
    }
    const digests = Object.fromEntries(files.map(({ version, sql }) => [version, digestOf(sql)]));
    await this.#parts.environments.changeHosted(place, connection.url, ({ migrations }) => ({
      migrations: { ...migrations, ...digests },
    }));
  }

  /** No transaction spans git and Supabase, so the migrations are tried, committed, and then owed until they are in. */
  async land<Commit>(
    project: Project,
    preview: Environment,
    files: MigrationFile[],
    commit: () => Promise<Commit | undefined>,
  ): Promise<Commit | undefined> {
    const { environments } = this.#parts;
    await this.#payOwed(project);
    await this.remoteOf(project.id, preview.connection).apply(files, "try");
    await environments.change(preview, { owed: files.map(({ version }) => version) });
    const committed = await commit();
    await this.#payOwed(project).catch((error) =>
      this.#report(project, "The migrations are committed, and will be sent again", error),
    );
    return committed;
  }

  /** Brings a hosted preview up to head. It never rejects: a failure goes to the log, and the next change tries again. */
  async settle(project: Project): Promise<void> {
    const { environments } = this.#parts;
    try {
      if ((await environments.of(project.id, "preview")).connection.mode === "oauth") {
        await environments.withLock(project.id, () =>
          this.#payOwed(project).then(() => this.sendHead(project)),
        );
      }
    } catch (error) {
      this.#report(project, "The preview's Supabase project is behind", error);
    }
  }

  async sendHead(project: Project): Promise<void> {
    const { environments, variables } = this.#parts;
    const preview = await environments.of(project.id, "preview");
    await this.sendFunctions(
      project,
      preview,
      await treeAt(project, await project.repository.head()),
      await variables.inForce(preview),
    );
  }

  /**
   * Sends the functions and secrets that have changed, and takes away those of ours that are gone. What the owner
   * made there by other means is left alone, and so is a secret that can't be decrypted.
   */
  async sendFunctions(project: Project, environment: Environment, tree: Tree, sealed: Sealed): Promise<void> {
    const { environments, functions, variables, salt } = this.#parts;
    const remote = this.remoteOf(project.id, environment.connection);
    const sent = structuredClone(
      hostedStateOf(await environments.of(project.id, environment.kind), remote.url),
    );
    const values = variables.open(project.id, sealed);
    const sources = functions.in(projectApp(project, tree).tree);
    try {
      const smtp = sources.some(({ sendsMail }) => sendsMail) && this.#parts.mail.ownServerOf(environment);
      const given = {
        ...(smtp && { SMTP_URL: smtp.url, SMTP_FROM: smtp.from }),
        ...values.variables,
        ...values.secrets,
      };
      const all = Object.entries(given);
      const changed = all.filter(([name, value]) => sent.secrets[name] !== hashOf([salt, name, value]));
      const removed = Object.keys(sent.secrets).filter((name) => !(name in sealed || name in given));
      await remote.changeSecrets(changed, removed);
      const kept = Object.entries(sent.secrets).filter(([name]) => !removed.includes(name));
      sent.secrets = Object.fromEntries([
        ...kept,
        ...changed.map(([name, value]) => [name, hashOf([salt, name, value])]),
      ]);
      for (const source of sources) {
        const hash = hashOf([source.files.id, source.verifiesJwt]);
        if (sent.functions[source.name] !== hash) {
          await remote.deployFunction(source);
          sent.functions[source.name] = hash;
        }
      }
      for (const name of Object.keys(sent.functions).filter(
        (each) => !sources.some((source) => source.name === each),
      )) {
        await remote.removeFunction(name);
        delete sent.functions[name];
      }
    } finally {
      await environments.changeHosted(environment, remote.url, () => ({
        functions: sent.functions,
        secrets: sent.secrets,
      }));
    }
  }

  /** Functions and secrets at Supabase that were not sent from here, and that these would replace. */
  async clashes(project: Project, environment: Environment, tree: Tree, sealed: Sealed): Promise<string[]> {
    const remote = this.remoteOf(project.id, environment.connection);
    const sent = hostedStateOf(environment, remote.url);
    const functions = this.#parts.functions
      .in(projectApp(project, tree).tree)
      .filter(({ name }) => !(name in sent.functions));
    const secrets = Object.keys(sealed).filter((name) => !(name in sent.secrets));
    const theirFunctions = functions.length > 0 ? await remote.functionNames() : [];
    const theirSecrets = secrets.length > 0 ? await remote.secretNames() : [];
    return [
      ...functions
        .filter(({ name }) => theirFunctions.includes(name))
        .map(({ name }) => `the function ${name}`),
      ...secrets.filter((name) => theirSecrets.includes(name)).map((name) => `the secret ${name}`),
    ];
  }

  async #payOwed(project: Project): Promise<void> {
    const { environments } = this.#parts;
    const preview = await environments.of(project.id, "preview");
    if (preview.owed.length > 0) {
      const files = sqlFilesIn(await treeAt(project, await project.repository.head()), MIGRATIONS);
      await this.apply(
        preview,
        files.filter(({ version }) => preview.owed.includes(version)),
      );
      await environments.change(preview, { owed: [] });
    }
  }

  #report({ id }: Project, what: string, error: unknown): void {
    this.#parts.logs.add(
      { projectId: id, kind: "preview" },
      { source: "backend", level: "error", message: `${what}: ${messageOf(error)}` },
    );
  }
}
