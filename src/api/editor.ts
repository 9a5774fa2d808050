// What a person who changes a project without an agent asks for.

import { z } from "zod";
import { journeySchema } from "./journeys.ts";
import { gapSchema } from "./runs.ts";

const path = z.string().min(1).max(1000);
const faults = z.array(
  z.object({ message: z.string(), file: z.string().optional(), line: z.number().optional() }),
);

export const changeResultSchema = z.object({
  commit: z.string().nullable().describe("null when nothing changed"),
});

export const undoRequestSchema = z.strictObject({
  commit: z.string().min(1).max(200),
  withMigrations: z
    .boolean()
    .optional()
    .describe("Also take the preview's database back to before that commit's migrations"),
});

export const undoOfferSchema = z.object({
  migrations: z.array(z.string()).describe("Those that the commit added"),
  whyKept: z.string().nullable().describe("Why they can't be taken back, if they can't"),
});

export const moveRequestSchema = z.strictObject({ from: path.describe("A file or a folder"), to: path });

export const searchQuerySchema = z.object({
  text: z.string().min(1).max(200).describe("Plain text, in any letter case"),
});

export const searchResultSchema = z.object({
  matches: z.array(z.object({ path: z.string(), line: z.number(), text: z.string() })),
  truncated: z.boolean(),
});

export const buildSchema = z
  .object({
    pages: z.array(z.string()).describe("The routes that take no parameter"),
    faults: faults.describe("Why it doesn't build. Empty when it does"),
  })
  .meta({ id: "Build" });

export const typesRequestSchema = z.strictObject({
  files: z.record(path, z.string()).default({}).describe("Unsaved text by path, laid over head"),
});

export const typesResultSchema = z.object({ faults });

export const textChangeSchema = z.strictObject({
  from: z.string().trim().min(1).max(1000).describe("As the page shows it"),
  to: z.string().trim().min(1, "Give the new text").max(1000),
  file: path.optional().describe("Where its element is written"),
  line: z.number().int().positive().optional(),
  tag: z.string().max(40).optional().describe("The element's tag on the page"),
  within: z
    .array(z.strictObject({ file: path, line: z.number().int().positive() }))
    .max(20)
    .optional()
    .describe("Where the elements around it are written, nearest first"),
});

export const themeChangeSchema = z.strictObject({
  tokens: z
    .record(
      z.string().regex(/^--[\w-]{1,60}$/, "Name a CSS variable, such as --primary"),
      z
        .string()
        .max(200)
        .regex(
          /^(?!.*url\()([\w #%.,-]|"[\p{L}\d .-]+"|\([\d %.,/-]+\))+$/iu,
          "Give a colour, a length or a list of fonts",
        ),
    )
    .refine((tokens) => Object.keys(tokens).length <= 100, "Change at most 100 tokens"),
  scheme: z.enum(["light", "dark"]).optional().describe("Whose colours these are. Default light"),
});

export const textResultSchema = changeResultSchema.extend({
  verified: z.boolean(),
  gaps: z.array(gapSchema),
  unverified: z.array(z.string()),
});

export const testUserSchema = z.strictObject({
  name: z.string().regex(/^[A-Za-z]{1,30}$/, "Use a first name, in the letters A to Z"),
});

export const newJourneySchema = z.strictObject({
  name: z
    .string()
    .trim()
    .min(1, "Give the journey a name")
    .max(80)
    .regex(/^\P{Cc}*$/u, "Keep the name on one line"),
  steps: journeySchema.shape.steps,
});

export const rolesSchema = z.object({ roles: z.array(z.string()) });

export const testRoleSchema = z.strictObject({ role: z.string().min(1).max(500) });

export const testSessionSchema = z.object({
  email: z.string(),
  session: z.record(z.string(), z.unknown()).describe("As supabase-js stores it"),
});

export type ChangeResult = z.infer<typeof changeResultSchema>;
export type MoveRequest = z.infer<typeof moveRequestSchema>;
export type SearchResult = z.infer<typeof searchResultSchema>;
export type BuildInfo = z.infer<typeof buildSchema>;
export type CodeFault = BuildInfo["faults"][number];
export type TextChange = z.infer<typeof textChangeSchema>;
export type ThemeChange = z.infer<typeof themeChangeSchema>;
export type NewJourney = z.infer<typeof newJourneySchema>;
export type TextResult = z.infer<typeof textResultSchema>;
export type TestSession = z.infer<typeof testSessionSchema>;
export type UndoOffer = z.infer<typeof undoOfferSchema>;
