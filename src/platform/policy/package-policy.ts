import validateName from "validate-npm-package-name";
import type { Policy } from "./policy.ts";

// The validator accepts names that npm would read as a flag or as a tarball's path.
const REGISTRY_NAME = /^(@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*(?<!\.(tgz|tar|tar\.gz))$/;

/** Why the package may not be added, or nothing if it may. The deny list wins. */
export function packageFault(name: string, lists: Policy["packages"]): string | undefined {
  if (!validateName(name).validForNewPackages || !REGISTRY_NAME.test(name)) {
    return "is not a plain package name. Give the lower-case name alone: no version, tag, URL, path or alias";
  }
  if (lists.deny.some((pattern) => pattern.test(name))) {
    return "is on the deny list. Build this without it";
  }
  if (!lists.allow.some((pattern) => pattern.test(name))) {
    if (lists.allowInFunctions.some((pattern) => pattern.test(name))) {
      return `is not on the allow list for an app's pages. Use it in a function: import it as "npm:${name}" in supabase/functions/<name>/index.ts, with no install`;
    }
    return "is not on the allow list. Pick a widely used package for the job, or write it yourself";
  }
  return undefined;
}

export function functionPackageFault(name: string, lists: Policy["packages"]): string | undefined {
  return packageFault(name, { ...lists, allow: [...lists.allow, ...lists.allowInFunctions] });
}
