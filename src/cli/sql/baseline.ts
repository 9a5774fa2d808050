import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { z } from "zod";
import { textOf } from "../../platform/text.ts";
import { verdictOf } from "../../rls/faults.ts";
import { type Finding, findingSchema, type SqlCheckResult } from "../../rls/index.ts";
import { UsageError } from "../arguments.ts";

const baselineSchema = z.object({ findings: z.array(findingSchema) });

/** The same for a finding wherever the folder is, and whichever line its statement has moved to. */
export function identityOf({ code, severity, object, message, file }: Finding): string {
  const isStatement = file !== undefined && object.startsWith(`${file}:`);
  // An escalation is told by the first thing that it reached, which a new table can change.
  const deed = code === "escalation" ? "" : message;
  return [code, severity, isStatement ? basename(file) : object, deed].join(" ");
}

export async function readBaseline(path: string): Promise<Set<string>> {
  try {
    const { findings } = baselineSchema.parse(JSON.parse(textOf(await readFile(path))));
    // A check that didn't finish is never old news.
    return new Set(findings.filter(({ object }) => object !== "migration").map(identityOf));
  } catch (error) {
    const fault =
      error instanceof Error && "syscall" in error ? "can't be read" : "isn't a result of check-sql";
    throw new UsageError(
      `The baseline ${path} ${fault}. Make one: stagewright check-sql <folder> --json > ${path}`,
    );
  }
}

export function withoutKnown(result: SqlCheckResult, baseline: Set<string>): SqlCheckResult {
  const findings = result.findings.filter((finding) => !baseline.has(identityOf(finding)));
  return { ...result, verdict: verdictOf(findings), findings };
}
