import { RequestError } from "../platform/errors.ts";
import type { Template } from "../projects/templates.ts";
import type { Previews } from "./previews.ts";

/** Refuses a template whose apps can't be built on this machine, with the fix. */
export async function checkUsable(previews: Previews, template: Template): Promise<void> {
  const fix = await previews.unavailable(template);
  if (fix) {
    throw new RequestError(
      400,
      "sandbox_unavailable",
      `The ${template.name} template needs the sandbox. ${fix}`,
    );
  }
}
