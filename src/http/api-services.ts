import type { Intake } from "../runs/intake.ts";
import type { RunServices } from "../runs/run-services.ts";
import type { Runs } from "../runs/runs.ts";
import type { ToolServices } from "../tools/tool.ts";
import type { Credentials } from "./credentials.ts";

/** What routes need from the rest of the service. */
export type ApiServices = ToolServices &
  Pick<RunServices, "projects" | "records" | "events" | "blobs" | "addresses" | "redact"> & {
    /** With no trailing slash. */
    publicUrl: string;
    credentials: Credentials;
    intake: Intake;
    runs: Runs;
  };
