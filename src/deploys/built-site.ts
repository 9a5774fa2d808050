import { serveSite } from "../edge/site.ts";
import type { AppBackend } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import { BACKEND_PATH } from "../preview/serve.ts";
import type { Packed } from "./target.ts";

/** A production build as a check opens it: the real backend's address and key give way to the check's own. */
export function builtSite({ manifest, byHash }: Packed, real: AppBackend | undefined): Site {
  return {
    bytes: 0,
    mapStack: async (stack) => ({ stack }),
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
