import { createHash, randomBytes } from "node:crypto";

export const API_KEY_PATTERN = /swk_[\w-]{43}/g;

export function newKey(): string {
  return `swk_${randomBytes(32).toString("base64url")}`;
}

// A key is 256 random bits, so a fast hash is as safe as a slow one.
export function hashOf(key: string): string {
  return createHash("sha256").update(key).digest("hex");
}
