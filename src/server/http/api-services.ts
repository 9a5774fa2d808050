import type { Jobs } from "../../backend/jobs/jobs.ts";
import type { Deploys } from "../../deploys/deploys.ts";
import type { LiveSites } from "../../deploys/live-site.ts";
import type { SiteSettings } from "../../deploys/site/site-settings.ts";
import type { SiteRecords } from "../../deploys/watch/site-records.ts";
import type { LongTasks } from "../../integrations/bridge/a2a-handler.ts";
import type { Accounts } from "../../platform/accounts/accounts.ts";
import type { Members } from "../../platform/accounts/members.ts";
import type { Database } from "../../platform/store/database.ts";
import type { Notices } from "../../platform/store/notices.ts";
import type { Intake } from "../../runs/queue/intake.ts";
import type { Runs } from "../../runs/queue/runs.ts";
import type { StagePreviews } from "../../runs/queue/stage-previews.ts";
import type { RunServices } from "../../runs/run-services.ts";
import type { ToolServices } from "../../runs/tools/tool.ts";
import type { Remotes } from "../../transfer/sync/remotes.ts";
import type { Installation } from "../upkeep/backup-format.ts";
import type { Credentials } from "./credentials.ts";

/** All that the service gives to routes. Each file of routes picks the few that it uses. */
export type ApiServices = ToolServices &
  Pick<
    RunServices,
    | "projects"
    | "records"
    | "events"
    | "addresses"
    | "redact"
    | "models"
    | "profiles"
    | "secretsOf"
    | "capabilities"
    | "telemetry"
    | "quotas"
    | "webhooks"
  > & {
    /** With no trailing slash. */
    publicUrl: string;
    credentials: Credentials;
    intake: Intake;
    runs: Runs;
    accounts: Accounts;
    members: Members;
    longTasks: LongTasks;
    deploys: Deploys;
    liveSites: LiveSites;
    siteSettings: SiteSettings;
    siteRecords: SiteRecords;
    jobs: Jobs;
    notices: Notices;
    remotes: Remotes;
    database: Database;
    backupSource: Installation;
    stagePreviews: StagePreviews;
    /** False once the service has begun to stop. */
    isReady(): boolean;
  };
