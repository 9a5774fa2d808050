import { z } from "zod";
import { Refusal } from "../../platform/errors.ts";
import type { App } from "../../preview/app.ts";
import { PreviewError } from "../../preview/previews.ts";
import type { ToolContext } from "./tool.ts";

export const pagePath = z
  .string()
  .max(2000)
  .regex(/^(?![a-z][\w+.-]*:|\/\/)[^\\\p{Cc} ]*$/iu, "Give a path within the app, such as /settings")
  .transform((path) => (path.startsWith("/") ? path : `/${path}`))
  .optional()
  .describe("A path within the app. Default /");

/** Does something with the stage as an app. What its author can mend comes back as a refusal. */
export async function withStagedApp<Result>(
  { appFor, project, stage }: ToolContext<"appFor" | "project" | "stage">,
  use: (app: App) => Promise<Result>,
): Promise<Result> {
  try {
    return await use(await appFor(project, stage.tree));
  } catch (error) {
    throw error instanceof PreviewError ? new Refusal(error.message) : error;
  }
}
