import { extname } from "node:path";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import { Zip, ZipDeflate, ZipPassThrough } from "fflate";
import type { App } from "../preview/app.ts";
import type { AppFor } from "../preview/project-app.ts";
import { publicEnv } from "../preview/public-env.ts";
import type { Project } from "../projects/projects.ts";
import { requireHead } from "../projects/versions.ts";
import { TITLE_MARK } from "./zip-source.ts";

const UNIX = 3;
const ALREADY_COMPRESSED = new Set([
  ".png",
  ".jpg",
  ".jpeg",
  ".webp",
  ".avif",
  ".gif",
  ".woff2",
  ".mp4",
  ".mp3",
]);

/** Only the public URL, key and variables, which every visitor's browser gets anyway. */
function environmentFile({ backend, template }: App, previewUrl: string): string {
  const isHosted = backend?.kind === "hosted";
  const note = isHosted
    ? "# The app's Supabase project."
    : "# The app's embedded database, which answers while Stagewright runs. To move out, apply\n# supabase/migrations to a Supabase project and put its URL and publishable key here.";
  const url = isHosted ? backend.url : new URL("_supabase", previewUrl).href;
  const settings = { SUPABASE_URL: url, SUPABASE_ANON_KEY: backend?.anonKey ?? "" };
  // An import has made a SvelteKit app read them under Vite's names.
  const forVite =
    template.isImported && template.envPrefix === "PUBLIC_" && publicEnv({ envPrefix: "VITE_" }, settings);
  const variables = { ...publicEnv(template, settings), ...forVite, ...backend?.environment?.variables };
  const quoted = (value: string) =>
    /^[\w.:/@+=-]*$/.test(value) ? value : value.includes("'") ? `"${value}"` : `'${value}'`;
  return [note, ...Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}`), ""].join(
    "\n",
  );
}

/** Head as a zip that builds as it is. */
export async function exportZip(project: Project, appFor: AppFor, previewUrl: string): Promise<Buffer> {
  const { tree, executables } = await project.repository.checkout(await requireHead(project));
  const environment = tree.files.get(".env") ?? environmentFile(await appFor(project, tree), previewUrl);

  const chunks: Uint8Array[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) {
      throw error;
    }
    chunks.push(chunk);
  });
  for (const [path, bytes] of tree.with({ ".env": environment }).files) {
    const file = ALREADY_COMPRESSED.has(extname(path)) ? new ZipPassThrough(path) : new ZipDeflate(path);
    file.os = UNIX;
    file.attrs = (executables.has(path) ? 0o100755 : 0o100644) << 16;
    zip.add(file);
    file.push(bytes, true);
    await yieldToOthers();
  }
  zip.end();
  // A zip ends in the length of its comment, which carries the title to an import.
  const comment = Buffer.from(TITLE_MARK + project.title);
  const archive = Buffer.concat([...chunks, comment]);
  archive.writeUInt16LE(comment.length, archive.length - comment.length - 2);
  return archive;
}
