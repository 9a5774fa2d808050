import { z } from "zod";
import { Refusal } from "../../../platform/errors.ts";
import { MAX_DOCUMENT_LENGTH } from "../../../projects/documents.ts";
import { replaceEach } from "../../../projects/stage/replace-text.ts";
import { previewChange } from "../file-change.ts";
import { defineTool, type ToolContext, type ToolReply } from "../tool.ts";
import { changesInput } from "./writing.ts";

const name = z
  .string()
  .trim()
  .regex(/^[^\p{C}]{1,100}$/u, "Use one line of at most 100 characters");

async function existing(wanted: string, { documents, project }: ToolContext<"documents" | "project">) {
  const all = await documents.list(project.id);
  const found = all.find((document) => document.name === wanted);
  if (!found) {
    throw new Refusal(
      `There is no document "${wanted}". There are: ${all.map((other) => other.name).join(", ") || "none"}.`,
    );
  }
  return found;
}

async function keep(
  document: { name: string; kind: "plan" | "document"; content: string },
  context: ToolContext<"documents" | "project" | "redact">,
): Promise<ToolReply> {
  await context.documents.save(context.project.id, {
    ...document,
    content: context.redact(document.content),
  });
  return { text: `Kept the ${document.kind} "${document.name}" with the project.` };
}

export const readDocument = defineTool({
  name: "read_document",
  description: "Read one of the project's plans and documents, or list them when no name is given.",
  input: z.object({ name: name.optional() }),
  step: (input) => ({ verb: "read", object: input.name ? `the notes “${input.name}”` : "the list of notes" }),
  effect: "reads",
  uses: ["documents", "project"],
  async run(input, context) {
    if (input.name) {
      return { text: (await existing(input.name, context)).content };
    }
    const all = await context.documents.list(context.project.id);
    return {
      text: all.map((document) => `${document.name} (${document.kind})`).join("\n") || "There are none yet.",
    };
  },
});

export const writeDocument = defineTool({
  name: "write_document",
  description:
    "Create or replace a plan or a document in Markdown. It stays with the project, outside its code.",
  input: z.object({
    name,
    kind: z.enum(["plan", "document"]).default("document"),
    content: z.string().min(1).max(MAX_DOCUMENT_LENGTH),
  }),
  step: (input) => ({ verb: "write", object: `the notes “${input.name}”` }),
  effect: "changes_documents",
  uses: ["documents", "project", "redact"],
  preview: async (document) =>
    previewChange({ path: document.name, before: undefined, after: document.content }),
  run: keep,
});

const editInput = z.object({ name, changes: changesInput });

async function edited(input: z.infer<typeof editInput>, context: ToolContext<"documents" | "project">) {
  const before = await existing(input.name, context);
  return {
    before,
    after: { ...before, content: replaceEach(before.content, input.changes, MAX_DOCUMENT_LENGTH) },
  };
}

export const editDocument = defineTool({
  name: "edit_document",
  description: "Make exact replacements in a plan or a document, such as ticking off a step.",
  input: editInput,
  step: (input) => ({ verb: "write", object: `the notes “${input.name}”` }),
  effect: "changes_documents",
  uses: ["documents", "project", "redact"],
  async preview(input, context) {
    const { before, after } = await edited(input, context);
    return previewChange({ path: input.name, before: before.content, after: after.content });
  },
  run: async (input, context) => keep((await edited(input, context)).after, context),
});
