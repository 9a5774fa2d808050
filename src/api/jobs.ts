import { z } from "zod";

export const jobRunSchema = z
  .object({
    at: z.iso.datetime(),
    status: z.enum(["succeeded", "failed"]).describe("It has also failed if a request that it sent did"),
    message: z.string().nullable(),
  })
  .meta({ id: "JobRun" });

export const jobSchema = z
  .object({
    name: z.string(),
    schedule: z.string().describe("As pg_cron takes it, in UTC"),
    isActive: z.boolean(),
    nextRunAt: z.iso.datetime().nullable().describe("Null in the preview, where a job runs only when asked"),
    lastRun: jobRunSchema.nullable(),
    runs: z.array(jobRunSchema).describe("The last 20, newest first"),
  })
  .meta({ id: "Job" });

export type Job = z.infer<typeof jobSchema>;
export type JobRun = z.infer<typeof jobRunSchema>;
