import { deriveKey } from "../../platform/store/cipher.ts";

export type Keys = { jwtSecret: string; anonKey: string; secretKey: string };

/** Keys follow from the service key and a name, and so are stored nowhere. A check's sessions open nothing real. */
export function keysOf(serviceKey: string, name: string, { isScratch = false } = {}): Keys {
  const secret = (purpose: string) => deriveKey(serviceKey, `${purpose} ${name}`).toString("hex");
  return {
    anonKey: `sb_publishable_${secret("anon key").slice(0, 32)}`,
    secretKey: `sb_secret_${secret(isScratch ? "scratch secret key" : "secret key").slice(0, 40)}`,
    jwtSecret: secret(isScratch ? "scratch sessions" : "sessions"),
  };
}
