import { RequestError } from "../platform/errors.ts";
import type { Template } from "../projects/templates.ts";
import type { BuildPlan } from "./plan.ts";
import type { Previews } from "./previews.ts";

/** Refuses a template whose apps can't be built on this machine, with the fix. */
export async function checkUsable(previews: Previews, template: Template, plan?: BuildPlan): Promise<void> {
  const fix = await previews.unavailable(template, plan);
  if (fix) {
    throw new RequestError(
      400,
      "sandbox_unavailable",
      `${plan?.tools === "tanstack-start" ? "TanStack Start" : `The ${template.name} template`} needs the sandbox. ${fix}`,
    );
  }
}
