import type { PromptImage } from "../../api/client.ts";

export const MAX_IMAGES = 4;

// Models scale larger images down anyway, and this keeps a phone's photo within the size limit.
const LONGEST_SIDE = 1568;

export type Attachment = { id: number; name: string; image: PromptImage };

export const urlOf = ({ image }: Attachment): string => `data:${image.mediaType};base64,${image.data}`;

export async function attachmentFrom(file: File): Promise<Attachment> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} can't be read as an image. Attach a PNG, JPEG, GIF or WebP.`);
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = document.createElement("canvas");
  canvas.width = Math.ceil(bitmap.width * scale);
  canvas.height = Math.ceil(bitmap.height * scale);
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);

  // A browser that can't write WebP gives a PNG.
  const url = canvas.toDataURL("image/webp", 0.92);
  const mediaType = url.startsWith("data:image/webp") ? "image/webp" : "image/png";
  return {
    id: Math.random(),
    name: file.name,
    image: { mediaType, data: url.slice(url.indexOf(",") + 1) },
  };
}
