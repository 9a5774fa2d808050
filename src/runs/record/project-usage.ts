import type { ProjectUsage, Usage } from "../../api/runs.ts";
import type { RunRecord, RunRecords } from "./records.ts";

const PAGE_SIZE = 100;

const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

export function addedUsage(one: Usage, other: Usage): Usage {
  return {
    inputTokens: one.inputTokens + other.inputTokens,
    outputTokens: one.outputTokens + other.outputTokens,
    cacheReadTokens: one.cacheReadTokens + other.cacheReadTokens,
    cacheWriteTokens: one.cacheWriteTokens + other.cacheWriteTokens,
  };
}

/** It is summed here because Postgres can't look inside JSON that holds a NUL, as an agent's summary may. */
export async function usageOfProject(projectId: string, records: RunRecords): Promise<ProjectUsage> {
  const total = { runs: 0, usage: NO_USAGE, cost: 0, unpricedRuns: 0 };
  let page: RunRecord[] = [];
  do {
    page = await records.ofProject(projectId, PAGE_SIZE, page.at(-1)?.id);
    for (const { usage, cost } of page.map(({ progress }) => progress)) {
      total.runs += 1;
      total.usage = addedUsage(total.usage, usage);
      total.cost += cost ?? 0;
      total.unpricedRuns += cost === null && Object.values(usage).some(Boolean) ? 1 : 0;
    }
  } while (page.length === PAGE_SIZE);
  return total;
}
