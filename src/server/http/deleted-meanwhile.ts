import type { Context } from "hono";
import { RequestError } from "../../platform/errors.ts";
import { type Projects, projectNotFound } from "../../projects/projects.ts";

/** Work on a project that is deleted halfway fails in whatever way it was touching it. The caller needs only the 404. */
export async function notFoundIfDeleted(error: Error, context: Context, projects: Projects): Promise<Error> {
  const [, id] = /^\/v1\/projects\/(?!import$)([^/]+)/.exec(context.req.path) ?? [];
  if (!id || error instanceof RequestError) {
    return error;
  }
  const isThere = await projects.find(id).then(Boolean, () => true);
  return isThere ? error : projectNotFound(id);
}
