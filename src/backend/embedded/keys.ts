import { deriveKey } from "../../platform/store/cipher.ts";
import type { Keys } from "./messages.ts";

/** A project's keys follow from the service key, and so are stored nowhere. A check's sessions open nothing real. */
export function keysOf(serviceKey: string, projectId: string, { isScratch = false } = {}): Keys {
  const secret = (purpose: string) => deriveKey(serviceKey, `${purpose} ${projectId}`).toString("hex");
  return {
    anonKey: `sb_publishable_${secret("anon key").slice(0, 32)}`,
    secretKey: `sb_secret_${secret(isScratch ? "scratch secret key" : "secret key").slice(0, 40)}`,
    jwtSecret: secret(isScratch ? "scratch sessions" : "sessions"),
  };
}
