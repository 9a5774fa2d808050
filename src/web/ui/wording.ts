import { ApiError } from "../../api/client.ts";
import { isUnreachable } from "../api.ts";

/** For errors whose message tells a program what to do next. */
const BY_CODE: Record<string, string> = {
  run_active: "The agent is still working. Wait for it to finish, or stop it.",
  run_ended: "The agent was just finishing. Send this again in a moment.",
  not_pending: "It no longer waits for this: it was answered, or the time ran out.",
  model_key_missing: "No model is set up yet. Choose a model and enter its key first.",
  unauthorized: "Your session has ended. Sign in again.",
  project_not_found: "This project was deleted.",
};

export function errorInWords(error: Error | string): string {
  if (isUnreachable(error)) {
    return "The service can't be reached. Check that it is running.";
  }
  if (!(error instanceof ApiError)) {
    return typeof error === "string" ? error : error.message;
  }
  return BY_CODE[error.code] ?? error.plain;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function listed(items: string[]): string {
  return new Intl.ListFormat("en-GB").format(items);
}

export function firstLine(text: string): string {
  return text.split("\n")[0] ?? "";
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function placeOf({ file, line }: { file?: string; line?: number }): string {
  return [file, line].filter(Boolean).join(":");
}
