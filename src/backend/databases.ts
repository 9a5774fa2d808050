import type { EnvironmentKind } from "../api/backend.ts";
import type { Project } from "../projects/projects.ts";
import type { Backend } from "./backend.ts";
import type { Checks } from "./checks.ts";
import type { Copies } from "./embedded/copies.ts";
import type { AppDatabases } from "./environments/app-databases.ts";
import type { EmbeddedBackends } from "./environments/embedded-backend.ts";
import type { Environments } from "./environments/environments.ts";
import type { ProjectFiles } from "./environments/project-files.ts";
import type { Rates } from "./environments/rates.ts";
import type { Snapshots } from "./environments/snapshots.ts";
import type { Usage } from "./environments/usage.ts";
import type { Functions } from "./functions/functions.ts";
import type { Accounts } from "./hosted/accounts.ts";
import type { HostedProjects } from "./hosted/hosted-projects.ts";
import type { AppLogs } from "./owner/app-logs.ts";
import type { AppSettings } from "./owner/app-settings.ts";
import type { Mail } from "./owner/mail.ts";
import type { SignInProviders } from "./owner/sign-in-providers.ts";
import type { Variables } from "./owner/variables.ts";
import type { Peers } from "./realtime/peers.ts";
import type { PreviewSchema } from "./schema/preview-schema.ts";
import type { ScratchBackends } from "./scratch/scratch-backends.ts";
import type { Engine } from "./sql/engine.ts";
import type { Visitors } from "./visitors.ts";

/** The parts of every project's backend. Whoever uses them picks the few that they need. */
export type Databases = {
  environments: Environments;
  /** An environment's database, in whichever mode. It rejects for live before the first publish. */
  backendOf(project: Project, kind: EnvironmentKind): Promise<Backend>;
  visitors: Visitors;
  schema: PreviewSchema;
  checks: Checks;
  scratch: ScratchBackends;
  functions: Functions;

  engine: Engine;
  databases: AppDatabases;
  embedded: EmbeddedBackends;
  copies: Copies;
  snapshots: Snapshots;
  files: ProjectFiles;
  usage: Usage;
  peers: Peers;

  accounts: Accounts;
  hosted: HostedProjects;

  variables: Variables;
  settings: AppSettings;
  logs: AppLogs;
  mail: Mail;
  providers: SignInProviders;
  rates: Rates;

  /** Makes the cached empty databases, which the first migration would otherwise wait for. */
  prepare(): Promise<void>;
};
