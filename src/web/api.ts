import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useRef } from "react";
import { ApiError, StagewrightClient } from "../api/client.ts";

export const api = new StagewrightClient({ url: location.origin });

/** True while the second click of a double click is handled, which may land on what the first one brought up. */
let isRepeatedClick = false;
addEventListener(
  "click",
  ({ detail }) => {
    isRepeatedClick = detail > 1;
    setTimeout(() => {
      isRepeatedClick = false;
    });
  },
  { capture: true },
);

const spelled = (input: unknown): string =>
  JSON.stringify([input], (_, value) => (value instanceof File ? [value.name, value.size] : value));

/**
 * A request that changes something. Whatever is on screen is fetched again afterwards.
 * Actions that name the same `queue` take turns. Any other is not sent again while it is under way.
 */
export function useAction<Input, Result>(action: (input: Input) => Promise<Result>, queue?: string) {
  const queries = useQueryClient();
  const underWay = useRef(new Set<string>());
  const mutation = useMutation({
    mutationFn: action,
    scope: queue ? { id: queue } : undefined,
    onSettled(_result, _error, input) {
      underWay.current.delete(spelled(input));
      void queries.invalidateQueries();
    },
  });
  function mutate(input: Input): void {
    if (!isRepeatedClick && (queue || !underWay.current.has(spelled(input)))) {
      underWay.current.add(spelled(input));
      mutation.mutate(input);
    }
  }
  return { ...mutation, mutate };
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
