import type { Capabilities } from "../integrations/bridge/capabilities.ts";
import type { Models } from "../models/models.ts";
import type { Quotas } from "../platform/accounts/quotas.ts";
import type { Webhooks } from "../platform/accounts/webhooks.ts";
import type { Nodes } from "../platform/nodes/nodes.ts";
import type { Blobs } from "../platform/store/blobs.ts";
import type { Cipher } from "../platform/store/cipher.ts";
import type { Locks } from "../platform/store/turns.ts";
import type { Telemetry } from "../platform/telemetry/telemetry.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import type { Project, Projects } from "../projects/projects.ts";
import type { ProjectSecrets } from "../projects/secrets.ts";
import type { EventLog } from "./record/event-log.ts";
import type { RunRecords } from "./record/records.ts";
import type { Redact } from "./record/redaction.ts";
import type { Profile } from "./tools/catalog.ts";
import type { ToolServices } from "./tools/tool.ts";

/** All that the service gives to runs. Each part of a run picks the few that it uses. */
export type RunServices = Pick<ToolServices, "policy" | "skills" | "databases" | "previews"> & {
  toolServices: ToolServices;
  profiles: ReadonlyMap<string, Profile>;
  /** Empty until it is loaded. */
  secretsOf(project: Project): ProjectSecrets;
  models: Models;
  capabilities: Capabilities;
  telemetry: Telemetry;
  quotas: Quotas;
  webhooks: Webhooks;
  projects: Projects;
  records: RunRecords;
  events: EventLog;
  blobs: Blobs;
  cipher: Cipher;
  locks: Locks;
  nodes: Nodes;
  /** Whether other nodes can go on with a run that this one can't finish. */
  isShared: boolean;
  addresses: PreviewAddresses;
  redact: Redact;
  /** Holds one folder for each running run, named by its id. */
  stagesDir: string;
};
