import { useMutation, useQueryClient } from "@tanstack/react-query";
import { ApiError, StagewrightClient } from "../api/client.ts";

export const api = new StagewrightClient({ url: location.origin });

/**
 * A request that changes something. Whatever is on screen is fetched again afterwards.
 * Actions that name the same `queue` take turns.
 */
export function useAction<Input, Result>(action: (input: Input) => Promise<Result>, queue?: string) {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: action,
    scope: queue ? { id: queue } : undefined,
    onSettled: () => void queries.invalidateQueries(),
  });
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code;
}

/** No answer came from the service itself. */
export function isUnreachable(error: unknown): boolean {
  return error instanceof TypeError || hasCode(error, "http_error") || hasCode(error, "not_ready");
}
