// Pictures are made fit before they enter a conversation, because taking one out later would rewrite its history.
import { MAX_IMAGE_LENGTH } from "../api/runs.ts";
import { messageOf } from "../platform/errors.ts";
import { type Image, type Model, type Text, text, type UserMessage } from "./model.ts";

/** Anthropic's limit once a request holds more than 20 pictures. */
const LONGEST_SIDE = 2000;
/** Models scale anything larger down. */
const SCALED_SIDE = 1568;

/** Gemini takes no GIF, and llama.cpp no WebP. */
function takes({ isOwnServer }: Pick<Model, "isOwnServer">, { mediaType }: Image): boolean {
  return (
    mediaType === "image/png" || mediaType === "image/jpeg" || (mediaType === "image/webp" && !isOwnServer)
  );
}

async function fitted(part: Text | Image, model: Pick<Model, "isOwnServer">): Promise<Text | Image> {
  if (part.type === "text") {
    return part;
  }
  const { default: sharp } = await import("sharp");
  try {
    const picture = sharp(Buffer.from(part.data, "base64"));
    const { width, height, format } = await picture.metadata();
    if (!["png", "jpeg", "webp", "gif"].includes(format)) {
      throw new Error(`it is ${format}`);
    }
    const image = { ...part, mediaType: `image/${format}` as Image["mediaType"] };
    if (
      takes(model, image) &&
      Math.max(width, height) <= LONGEST_SIDE &&
      part.data.length <= MAX_IMAGE_LENGTH
    ) {
      return image;
    }
    const bytes = await picture
      .rotate()
      .resize(SCALED_SIDE, SCALED_SIDE, { fit: "inside", withoutEnlargement: true })
      .flatten({ background: "white" })
      .jpeg({ quality: 88 })
      .toBuffer();
    return { type: "image", mediaType: "image/jpeg", data: bytes.toString("base64") };
  } catch (error) {
    return text(`[A picture was here that can't be read: ${messageOf(error)}]`);
  }
}

/** Each picture in a size and format that the model's provider takes. */
export function withFitPictures(
  parts: UserMessage["parts"],
  model: Pick<Model, "isOwnServer">,
): Promise<UserMessage["parts"]> {
  return Promise.all(
    parts.map(async (part) =>
      part.type === "result"
        ? { ...part, parts: await Promise.all(part.parts.map((inner) => fitted(inner, model))) }
        : fitted(part, model),
    ),
  );
}
