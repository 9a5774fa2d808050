import { packagePath } from "../../src/package-info.ts";
import { loadPolicy } from "../../src/policy/policy.ts";
import { WritePolicy } from "../../src/policy/write-policy.ts";
import { loadTemplates } from "../../src/projects/templates.ts";

export const policy = await loadPolicy(packagePath("policies"));
export const viteTemplate = (await loadTemplates(packagePath("templates"))).get("vite-react");

export function writePolicy(limits = {}) {
  return new WritePolicy({ ...policy.files, ...limits }, viteTemplate.protected);
}
