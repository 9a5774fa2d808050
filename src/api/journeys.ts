import { z } from "zod";

export const MAX_STEPS = 100;
export const MAX_JOURNEYS = 50;
/** That of each account that a check makes, so a journey can sign one in again. */
export const SAMPLE_PASSWORD = "Sample-pass-42!";

/** The address of the account that a person of this name gets in a check. */
export function sampleAddress(name: string): string {
  const local = name
    .toLowerCase()
    .replace(/[^a-z0-9]/gu, (letter) => letter.codePointAt(0)?.toString(36) ?? "");
  return `${local}@example.com`;
}
/** The most rows that Supabase's API gives in one reply. */
export const ROW_LIMIT = 1000;

const words = z.string().trim().min(1).max(500);
const narrowing = {
  in: words.optional().describe("Text of the row, card or dialog that holds it"),
  nth: z.number().int().min(1).optional().describe("Which of several with this name, from 1"),
};

export const appPathSchema = z
  .string()
  .max(2000)
  .regex(/^(?![a-z][\w+.-]*:|\/\/)[^\\\p{Cc}]*$/iu, "Give a path within the app, such as /settings")
  .transform((path) => (path.startsWith("/") ? path : `/${path}`));

const person = z.string().trim().min(1).max(40);

function isTimeZone(timeZone: string): boolean {
  try {
    return /^[a-z]/i.test(new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}

const KINDS = {
  as: z.strictObject({ as: person, role: words.optional().describe("One of the app's, such as admin") }),
  goto: z.strictObject({ goto: appPathSchema }),
  reload: z.strictObject({ reload: z.literal(true) }),
  click: z.strictObject({
    click: words,
    ...narrowing,
    together: z.array(person).min(2).max(6).optional().describe("People who all click it at once"),
  }),
  fill: z.strictObject({
    fill: words,
    with: z.union([z.string().max(10_000), z.number(), z.boolean()]).transform(String),
    ...narrowing,
  }),
  see: z.strictObject({ see: words, in: narrowing.in }),
  not_see: z.strictObject({ not_see: words, in: narrowing.in }),
  press: z.strictObject({
    press: z.string().regex(/^(\w+\+)*(\w+|\S)$/, "Name a key, such as Enter or Control+k"),
  }),
  upload: z.strictObject({
    upload: words,
    file: z.string().min(1).max(100).optional().describe("The name of a small made-up file"),
    text: z.string().max(10_000).optional().describe("Its content"),
    ...narrowing,
  }),
  drag: z.strictObject({ drag: words, to: words }),
  open_mail: z.strictObject({ open_mail: z.union([z.literal(true), words]) }),
  seed: z.strictObject({ seed: z.literal(true) }),
  refocus: z.strictObject({ refocus: z.literal(true) }),
  phone: z.strictObject({ phone: z.literal(true).describe("A phone's window, until the next goto") }),
  time_zone: z.strictObject({
    time_zone: z.string().max(60).refine(isTimeZone, "Name a time zone, such as Asia/Tokyo"),
  }),
  row_limit: z.strictObject({ row_limit: z.number().int().min(1).max(ROW_LIMIT), table: words }),
};

/** A union's own error says only that nothing fits. */
function explain({ input }: { input?: unknown }): string {
  const kind = Object.entries(KINDS).find(([name]) => Object.hasOwn(Object(input), name));
  const issue = kind?.[1].safeParse(input).error?.issues[0];
  return issue
    ? `In a ${kind?.[0]} step: ${[...issue.path, issue.message].join(": ")}`
    : `A step is an object with one of: ${Object.keys(KINDS).join(", ")}`;
}

export const stepsSchema = z
  .array(z.union(Object.values(KINDS), { error: explain }))
  .max(MAX_STEPS, `Use at most ${MAX_STEPS} steps`);

export const journeySchema = z.object({ name: words.optional(), steps: stepsSchema.min(1, "Add a step") });

export type Step = z.infer<typeof stepsSchema>[number];

/** A step as a person would say it. */
export function describeStep(step: Step): string {
  const where = "in" in step && step.in ? ` in "${step.in}"` : "";
  if ("as" in step) {
    return `Go on as ${step.as}${step.role ? `, with the role ${step.role}` : ""}`;
  }
  if ("goto" in step) {
    return `Open ${step.goto}`;
  }
  if ("click" in step) {
    return `Click "${step.click}"${where}${step.together ? `, ${step.together.join(" and ")} at once` : ""}`;
  }
  if ("fill" in step) {
    return step.with === "" ? `Clear "${step.fill}"${where}` : `Set "${step.fill}"${where} to "${step.with}"`;
  }
  if ("see" in step) {
    return `See "${step.see}"${where}`;
  }
  if ("not_see" in step) {
    return `Don't see "${step.not_see}"${where}`;
  }
  if ("press" in step) {
    return `Press ${step.press}`;
  }
  if ("upload" in step) {
    return `Upload a file to "${step.upload}"${where}`;
  }
  if ("drag" in step) {
    return `Drag "${step.drag}" to "${step.to}"`;
  }
  if ("seed" in step) {
    return "Add other people's rows";
  }
  if ("refocus" in step) {
    return "Leave the tab and come back";
  }
  if ("phone" in step) {
    return "Go on in a phone's window";
  }
  if ("time_zone" in step) {
    return `Set the time zone to ${step.time_zone}`;
  }
  if ("row_limit" in step) {
    return `Cut replies from "${step.table}" after row ${step.row_limit}`;
  }
  return "reload" in step ? "Reload" : "Open the link in the last mail";
}

/** The others only set the scene: who acts, where in the world, and on which data. */
export function isInPage(step: object): boolean {
  return !["as", "seed", "time_zone", "row_limit"].some((kind) => kind in step);
}
