import type { EnvironmentKind } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import type { ApiReply, ApiRequest } from "../api/gateway.ts";
import type { Databases } from "../databases.ts";

export type OwnParts = Pick<Databases, "environments" | "embedded" | "databases">;
export type AskAsService = (
  method: string,
  api: ApiRequest["api"],
  path: string,
  json?: object,
) => Promise<ApiReply>;

const NO_SITE = {
  apiUrl: "",
  redirectTo: "",
  confirmsEmail: false,
  allowsGuests: false,
  deliver: async () => {},
};

/** Calls an embedded backend's own APIs with its secret key. `ifHosted` tells the owner where to go instead. */
export async function asService(
  parts: OwnParts,
  project: Project,
  kind: EnvironmentKind,
  ifHosted: string,
): Promise<{ ask: AskAsService; secretKey: string }> {
  const environment = await parts.environments.of(project.id, kind);
  if (environment.connection.mode !== "embedded") {
    throw new RequestError(409, "not_embedded", ifHosted);
  }
  const served = parts.databases.served(await parts.embedded.ready(project, environment)).api;
  const { secretKey } = served.keys;
  const headers = new Headers({ apikey: secretKey, authorization: `Bearer ${secretKey}` });
  const ask: AskAsService = (method, api, path, json) => {
    const url = new URL(`http://localhost/${api}/v1/${path}`);
    return served.serve(
      { api, method, url, headers, body: Buffer.from(JSON.stringify(json) ?? "") },
      () => NO_SITE,
    );
  };
  return { ask, secretKey };
}
