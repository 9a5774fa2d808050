import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";

const FORMAT = "v1";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** A key for one purpose, so that no two uses of the service key can be played against each other. */
export function deriveKey(serviceKey: string, purpose: string): Buffer {
  return Buffer.from(hkdfSync("sha256", serviceKey, "stagewright", purpose, 32));
}

/** AES-256-GCM for secrets at rest. `owner` binds a value to its row: it won't open under another. */
export class Cipher {
  readonly #key: Buffer;

  constructor(serviceKey: string) {
    this.#key = deriveKey(serviceKey, "secrets at rest");
  }

  seal(text: string, owner: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#key, nonce).setAAD(Buffer.from(owner));
    const body = Buffer.concat([cipher.update(text, "utf8"), cipher.final()]);
    return `${FORMAT}.${Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64url")}`;
  }

  /** Gives nothing if the value was changed, or sealed with another key or owner. */
  open(sealed: string, owner: string): string | undefined {
    const [format, encoded = ""] = sealed.split(".");
    const bytes = Buffer.from(encoded, "base64url");
    if (format !== FORMAT || bytes.length < NONCE_BYTES + TAG_BYTES) {
      return undefined;
    }
    const decipher = createDecipheriv("aes-256-gcm", this.#key, bytes.subarray(0, NONCE_BYTES))
      .setAAD(Buffer.from(owner))
      .setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    const text = decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES));
    try {
      return Buffer.concat([text, decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }
}
