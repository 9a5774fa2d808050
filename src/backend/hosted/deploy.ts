import type { Tree } from "../../projects/tree.ts";
import { hashOf } from "../checks.ts";
import type { Functions } from "../functions/functions.ts";
import type { AppSettings } from "../owner/app-settings.ts";
import type { Variables } from "../owner/variables.ts";
import { hostedTarget } from "./hosted-backend.ts";
import type { RemoteProject } from "./remote-project.ts";

type Parts = {
  functions: Functions;
  variables: Variables;
  settings: AppSettings;
  /** Keys the hashes of secrets, which are stored in the clear. */
  salt: string;
};

/**
 * Sends a hosted project the functions and secrets that have changed, and takes away those of ours that are gone.
 * What the owner made there by other means is left alone.
 */
export async function deployToHosted(
  projectId: string,
  tree: Tree,
  remote: RemoteProject,
  { functions, variables, settings, salt }: Parts,
): Promise<void> {
  const target = hostedTarget(remote);
  const last = (await settings.of(projectId)).deployed;
  const deployed = last?.target === target ? last : { target, functions: {}, secrets: {} };
  const before = JSON.stringify(deployed);
  const values = await variables.of(projectId);
  const secrets = new Map(Object.entries({ ...values.variables, ...values.secrets }));
  const sources = functions.in(tree);
  try {
    const hashes = Object.fromEntries(
      [...secrets].map(([name, value]) => [name, hashOf([salt, name, value])]),
    );
    const changed = [...secrets].filter(([name]) => deployed.secrets[name] !== hashes[name]);
    await remote.changeSecrets(
      changed,
      Object.keys(deployed.secrets).filter((name) => !secrets.has(name)),
    );
    deployed.secrets = hashes;
    for (const source of sources) {
      const hash = hashOf([source.files.id, source.verifiesJwt]);
      if (deployed.functions[source.name] !== hash) {
        await remote.deployFunction(source);
        deployed.functions[source.name] = hash;
      }
    }
    for (const name of Object.keys(deployed.functions).filter(
      (name) => !sources.some((source) => source.name === name),
    )) {
      await remote.removeFunction(name);
      delete deployed.functions[name];
    }
  } finally {
    if (JSON.stringify(deployed) !== before) {
      await settings.change(projectId, { deployed });
    }
  }
}
