import { CronExpressionParser } from "cron-parser";

/** When a pg_cron schedule is next due, in UTC as on Supabase. Nothing for one that is never due, or isn't one. */
export function nextRun(schedule: string, after: Date): Date | undefined {
  const seconds = /^\s*(\d+)\s+seconds?\s*$/i.exec(schedule)?.[1];
  if (seconds) {
    return new Date(after.getTime() + Number(seconds) * 1000);
  }
  try {
    const expression = schedule.trim().replace("$", "L").replace("@midnight", "@daily");
    return CronExpressionParser.parse(expression, { currentDate: after, tz: "UTC" }).next().toDate();
  } catch {
    return undefined;
  }
}
