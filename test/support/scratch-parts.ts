import { keysOf } from "../../src/backend/api/keys.ts";
import { Clusters } from "../../src/backend/embedded/clusters.ts";
import { Copies } from "../../src/backend/embedded/copies.ts";
import { Functions } from "../../src/backend/functions/functions.ts";
import { asHistory } from "../../src/backend/migration-files.ts";
import { packagePath } from "../../src/platform/package-info.ts";
import { loadPolicy } from "../../src/platform/policy/policy.ts";

const { packages } = await loadPolicy(packagePath("policies"));

/** What scratch backends need when there is no service around them. */
export function scratchParts(dir, cacheDir) {
  return {
    copies: new Copies(dir, new Clusters(cacheDir)),
    functions: new Functions({ cacheDir, env: process.env, packages }),
    valuesOf: async () => ({ variables: {}, secrets: {} }),
    keysOf: (id) => keysOf("service key", id, { isScratch: true }),
    historyOf: async (_project, files) => asHistory(files),
  };
}
