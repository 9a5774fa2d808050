import { Refusal } from "../../platform/errors.ts";
import { fold } from "../../platform/policy/path-spelling.ts";
import { slugOf } from "../../projects/naming.ts";
import type { ToolContext } from "./tool.ts";

const MAX_NAME_LENGTH = 48;

/** The name for a new image, without folder or extension. Checked before anything is paid for. */
export function imageName(filename: string | undefined, description: string): string {
  if (filename && /[\\/]/.test(filename)) {
    throw new Refusal("`filename` is a name, such as hero. The image goes in the template's asset folder.");
  }
  return (
    slugOf(filename?.replace(/\.(png|jpe?g|webp|gif|avif)$/i, "") || description, MAX_NAME_LENGTH) || "image"
  );
}

/** Saves an image under a name that no file has yet, and says how the app can use it. */
export async function saveImage(
  { stage, project }: ToolContext<"stage" | "project">,
  name: string,
  extension: string,
  bytes: Buffer,
) {
  const { assetDir } = project.template;
  const taken = new Set(stage.list().map(fold));
  let file = `${name}.${extension}`;
  for (let copy = 2; taken.has(fold(`${assetDir}/${file}`)); copy += 1) {
    file = `${name}-${copy}.${extension}`;
  }
  const path = `${assetDir}/${file}`;
  await stage.write(path, bytes);

  const usage = path.startsWith("src/")
    ? `import image from "${path.replace("src/", "@/")}"; then <img src={image} alt="…" />`
    : `<img src="/${file}" alt="…" />`;
  return { path, text: `Saved ${path}.\nUse it as: ${usage}` };
}
