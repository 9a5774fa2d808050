// A project's live site: its addresses, who may open it, and what its visitors meet.
import { z } from "zod";

export const siteNameSchema = z
  .string()
  .trim()
  .toLowerCase()
  .regex(
    /^(?=.{3,40}$)[a-z0-9]+(-[a-z0-9]+)*$/,
    "Use 3 to 40 letters and digits, with single hyphens between them",
  );

export const domainSchema = z
  .object({
    host: z.string(),
    url: z.string(),
    record: z.object({ type: z.literal("CNAME"), name: z.string(), value: z.string() }),
    addresses: z.array(z.string()).describe("For A and AAAA records, where the domain can't have a CNAME"),
    hasArrived: z.boolean().describe("Its DNS leads here, or a visitor has come by it"),
  })
  .meta({ id: "Domain" });

export const siteSchema = z
  .object({
    name: z.string(),
    url: z.string().describe("By its name"),
    mainUrl: z.string().describe("The first domain that has arrived, or else `url`. Canonical links have it"),
    domains: z.array(domainSchema),
    access: z.enum(["public", "password"]),
    status: z.enum(["unpublished", "live", "offline"]),
    warnings: z
      .array(z.object({ kind: z.enum(["no_mail"]), message: z.string() }))
      .describe("To read before publishing"),
  })
  .meta({ id: "Site" });

export const siteChangeSchema = z.strictObject({
  name: siteNameSchema.optional(),
  access: z.enum(["public", "password"]).optional(),
  password: z.string().min(8, "Use 8 characters or more").max(200).optional().describe("Sets `access` too"),
});

export const sharingSchema = z
  .object({
    title: z.string(),
    description: z.string(),
    picture: z
      .enum(["own", "screenshot", "elsewhere"])
      .nullable()
      .describe("GET …/picture has the first two"),
    pages: z.array(z.string()).describe("The public pages, as in the sitemap"),
  })
  .meta({ id: "Sharing" });

export const troubleSchema = z
  .object({
    id: z.string(),
    kind: z.enum(["page", "request", "function", "job"]),
    summary: z.string().describe("It holds nothing that came from a visitor"),
    detail: z.string().describe("The latest one's own words, for the owner alone"),
    page: z.string().optional(),
    file: z.string().optional(),
    line: z.number().optional(),
    count: z.number(),
    people: z.number().describe("Counted up to 1,000"),
    firstAt: z.iso.datetime(),
    lastAt: z.iso.datetime(),
    prompt: z.string().describe("For a run that fixes it"),
  })
  .meta({ id: "Trouble" });

export const visitsSchema = z
  .object({
    days: z.array(z.object({ day: z.string(), views: z.number(), visitors: z.number() })),
    pages: z.array(z.object({ page: z.string(), views: z.number() })),
  })
  .meta({ id: "Visits" });

export type Domain = z.infer<typeof domainSchema>;
export type SiteInfo = z.infer<typeof siteSchema>;
export type SiteChange = z.infer<typeof siteChangeSchema>;
export type Sharing = z.infer<typeof sharingSchema>;
export type Trouble = z.infer<typeof troubleSchema>;
export type Visits = z.infer<typeof visitsSchema>;
