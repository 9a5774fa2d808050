import { readFile } from "node:fs/promises";
import mime from "mime";
import { type EditRequest, imageTypeSchema, type PromptImage } from "../api/runs.ts";
import { undefinedIfMissing } from "../platform/errors.ts";
import { jsonOption, readArguments, UsageError } from "./arguments.ts";
import { followRun } from "./follow-run.ts";

const runOptions = {
  ...jsonOption,
  plan: { type: "boolean" },
  supervised: { type: "boolean" },
  profile: { type: "string" },
  image: { type: "string", multiple: true },
} as const;

type RunFlags = { plan?: boolean; supervised?: boolean; profile?: string; image?: string[] };

async function readImage(file: string): Promise<PromptImage> {
  const mediaType = imageTypeSchema.safeParse(mime.getType(file)).data;
  const bytes = await readFile(file).catch(undefinedIfMissing);
  if (!mediaType || !bytes) {
    throw new UsageError(`--image ${file} must be a PNG, JPEG, GIF or WebP file that exists.`);
  }
  return { mediaType, data: bytes.toString("base64") };
}

async function requestFrom(
  prompt: string,
  { plan, supervised, profile, image = [] }: RunFlags,
): Promise<EditRequest> {
  return {
    prompt,
    mode: plan ? "plan" : "build",
    supervised,
    profile,
    images: await Promise.all(image.map(readImage)),
  };
}

export async function newCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<prompt>"], {
    ...runOptions,
    template: { type: "string" },
  });
  const request = await requestFrom(positionals[0] ?? "", values);
  return followRun(values.json, (client) => client.scaffold({ ...request, template: values.template }));
}

export async function editCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<project>", "<prompt>"], runOptions);
  const [project = "", prompt = ""] = positionals;
  const request = await requestFrom(prompt, values);
  return followRun(values.json, (client) => client.edit(project, request));
}

export function continueCommand(args: string[]): Promise<number> {
  const { values, positionals } = readArguments(args, ["<run>"], jsonOption);
  return followRun(values.json, (client) => client.continue(positionals[0] ?? ""));
}

export function demoCommand(args: string[]): Promise<number> {
  return followRun(readArguments(args, [], jsonOption).values.json, (client) => client.demo());
}
