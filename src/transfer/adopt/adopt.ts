import type { ReportItem } from "../../api/projects.ts";
import type { Checks } from "../../backend/checks.ts";
import type { Functions } from "../../backend/functions/functions.ts";
import { isPublicKey } from "../../backend/paste.ts";
import { RequestError } from "../../platform/errors.ts";
import { cameFromTemplate, importedVariant, type Template } from "../../projects/templates.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Table } from "../../rls/app/declared-schema.ts";
import { adoptDatabase } from "./database.ts";
import { type EnvFiles, type Sorted, sortVariables } from "./env-files.ts";
import { leftoverItems } from "./leftover-address.ts";
import { type Original, pointAtOwnBackend, settingIn } from "./supabase-client.ts";
import { typesFilesOf } from "./types-files.ts";
import { listed } from "./wording.ts";

export type Adopted = {
  tree: Tree;
  template: Template;
  variables: Record<string, string>;
  report: ReportItem[];
  /** The tables that no migration creates or gives a policy. */
  unguarded?: Table[];
};

function backendItems(changed: string[], { url, anonKey }: Original): ReportItem[] {
  const isHosted = url && !url.endsWith("/_supabase");
  if (changed.length === 0 && !isHosted) {
    return [];
  }
  const edit =
    changed.length > 0
      ? ` In ${listed(changed)} the address and key now come from the project's variables.`
      : "";
  const offer = isHosted ? " To work on the original's data instead, connect it." : "";
  const message = `The preview and the checks use this project's own database, not ${isHosted ? url : "the app's original one"}.${edit}${offer}`;
  const connect = isHosted && anonKey && isPublicKey(anonKey) ? { url, anonKey } : undefined;
  return [{ status: "changed", topic: "database", message, file: changed[0], connect }];
}

function variableItems({ variables, unset, exposed }: Sorted): ReportItem[] {
  const taken = Object.keys(variables);
  const items: (ReportItem | false)[] = [
    taken.length > 0 && {
      status: "changed",
      topic: "variables",
      message: `${listed(taken)} went from .env to the project's variables, and not into git.`,
    },
    unset.length > 0 && {
      status: "needs_you",
      topic: "variables",
      message: `Set ${listed(unset)} in the project's variables. The import found them named, and takes no secret's value.`,
      variables: unset,
    },
    exposed.length > 0 && {
      status: "needs_you",
      topic: "security",
      message: `${listed(exposed)} would hand a secret key to every visitor, so it was not taken. If the app was ever published with it, replace the key.`,
      fix: `The browser reads a secret key from ${listed(exposed)}. Move the calls that need it to the server or an Edge Function, which reads it as a secret.`,
    },
  ];
  return items.filter((item) => item !== false);
}

/** Makes an app's files work with a backend of their own, and says what that took. */
export async function adopt(
  { tree: given, template, env }: { tree: Tree; template: Template; env: EnvFiles },
  { checks, functions }: { checks: Checks; functions: Functions },
): Promise<Adopted> {
  const { tree, changed, original } = pointAtOwnBackend(given, template, env.values);
  const needs = functions.in(tree).flatMap((source) => source.needs);
  const sorted = sortVariables({ ...env, sampleNames: [...env.sampleNames, ...needs] }, (name) =>
    Boolean(settingIn(name, env.values[name])),
  );
  const report = [
    ...backendItems(changed, original),
    ...leftoverItems(tree, original.url),
    ...variableItems(sorted),
  ];
  const adopted = { tree, template, variables: sorted.variables, report };
  // An app that was made here has a whole history, with its grants.
  if (cameFromTemplate(template, tree)) {
    return adopted;
  }
  const { declared, generated } = typesFilesOf(tree, template);
  const database = await adoptDatabase(tree, declared, checks).catch((error: unknown) => {
    if (!(error instanceof RequestError && error.status < 429)) {
      throw error;
    }
    const item: ReportItem = {
      status: "needs_you",
      topic: "database",
      message: `The migrations were taken as they are. ${error.message}`,
    };
    return { tree, report: [item], unguarded: [] };
  });
  return {
    ...adopted,
    tree: database.tree,
    unguarded: database.unguarded,
    template: importedVariant(template, { databaseTypes: generated }),
    report: [...report, ...database.report],
  };
}
