import type { PromptImage } from "../../api/runs.ts";
import { messageOf, Refusal } from "../../platform/errors.ts";

const MAX_PIXELS = 50_000_000;

const SIGNATURES: [PromptImage["mediaType"], RegExp][] = [
  ["image/png", /^89504e47/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^47494638/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** What the bytes are, whatever their name or header claimed. */
export function imageTypeOf(bytes: Buffer): PromptImage["mediaType"] | undefined {
  const start = bytes.toString("hex", 0, 12);
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

/** Only the four web formats reach the decoder, which could also be talked into reading SVG. */
export async function toWebp(bytes: Buffer, longestSide: number): Promise<Buffer> {
  if (!imageTypeOf(bytes)) {
    throw new Refusal("The image is not a PNG, JPEG, GIF or WebP. Use another.");
  }
  const { default: sharp } = await import("sharp");
  try {
    return await sharp(bytes, { limitInputPixels: MAX_PIXELS })
      .rotate()
      .resize(longestSide, longestSide, { fit: "inside", withoutEnlargement: true })
      .webp({ quality: 82 })
      .toBuffer();
  } catch (error) {
    throw new Refusal(`The image can't be decoded (${messageOf(error)}). Use another.`);
  }
}
