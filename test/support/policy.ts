import { packagePath } from "../../src/platform/package-info.ts";
import { loadPolicy } from "../../src/platform/policy/policy.ts";
import { WritePolicy } from "../../src/platform/policy/write-policy.ts";
import { loadTemplates } from "../../src/projects/templates.ts";

export const policy = await loadPolicy(packagePath("policies"));
export const viteTemplate = (await loadTemplates(packagePath("templates"))).get("vite-react");

export function writePolicy(limits = {}) {
  return new WritePolicy({ ...policy.files, ...limits }, viteTemplate.protected);
}
