import { useMutation, useQueryClient } from "@tanstack/react-query";
import { StagewrightClient } from "../api/client.ts";

export const api = new StagewrightClient({ url: location.origin });

/** A request that changes something. Whatever is on screen is fetched again afterwards. */
export function useAction<Input, Result>(action: (input: Input) => Promise<Result>) {
  const queries = useQueryClient();
  return useMutation({ mutationFn: action, onSettled: () => void queries.invalidateQueries() });
}
