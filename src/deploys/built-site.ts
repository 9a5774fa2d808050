import { serveSite } from "../edge/site.ts";
import type { App } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import { BrowserStacks } from "../preview/sandboxed/browser-stacks.ts";
import { BACKEND_PATH } from "../preview/serve.ts";
import type { Packed } from "./target.ts";

/** A production build as a check opens it: the real backend's address and key give way to the check's own. */
export function builtSite(
  { manifest, byHash }: Packed,
  maps: Map<string, Buffer>,
  { backend: real, tree }: App,
): Site {
  // With its source file, a fault can be told for one that the published version has too.
  const read = async (path: string) =>
    (path.endsWith(".map") && maps.get(path.slice(1, -4))?.toString()) || "";
  const stacks = new BrowserStacks(read, new Set(tree.files.keys()));
  return {
    bytes: 0,
    mapStack: (stack) => stacks.map(stack),
    fetch(request, { app }) {
      const readFile = async (hash: string) => {
        // Latin-1 gives every byte back as it was.
        let text = byHash.get(hash)?.toString("latin1");
        if (real && app.backend) {
          text = text?.replaceAll(real.anonKey, app.backend.anonKey);
        }
        if (real?.kind === "hosted") {
          text = text?.replaceAll(real.url, new URL(BACKEND_PATH, request.url).href);
        }
        return text === undefined ? undefined : new Uint8Array(Buffer.from(text, "latin1"));
      };
      return serveSite(manifest, readFile, request);
    },
  };
}
