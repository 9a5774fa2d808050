import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import type { Preferences, ProjectInfo, Run, ServiceInfo } from "../../api/client.ts";
import { api, isUnreachable } from "../api.ts";
import { useService } from "../service-context.ts";
import { isOwner } from "./roles.ts";

/** Fills in the defaults, and drops what the operator has since removed. */
export function usableChoices(wanted: Preferences, { profiles }: ServiceInfo): Preferences {
  const { supervised = false, mode = "build", webFetch, role, mcpServers } = wanted;
  const profile = profiles.find(({ name }) => name === (wanted.profile ?? "builder")) ?? profiles[0];
  return {
    supervised,
    mode,
    profile: profile?.name,
    webFetch,
    role: profile?.roles.find(({ name }) => name === role)?.name,
    mcpServers: mcpServers?.filter((name) => profile?.mcpServers.includes(name)) ?? [],
  };
}

/** The project's choices, which the service keeps. Until there are any, those of its latest run hold. */
export function useChoices(project: ProjectInfo, latest: Run | undefined) {
  const queries = useQueryClient();
  const [unsaved, setUnsaved] = useState<Preferences>();
  const save = useMutation({
    scope: { id: `choices ${project.id}` },
    retry: (_failures, error) => isUnreachable(error),
    async mutationFn(preferences: Preferences) {
      await api.changeProject(project.id, { preferences });
      await queries.invalidateQueries({ queryKey: ["project"] });
      setUnsaved((newest) => (newest === preferences ? undefined : newest));
    },
  });
  const kept = project.preferences ?? { ...latest, role: undefined };
  return {
    choices: usableChoices(unsaved ?? kept, useService()),
    choose(choices: Preferences) {
      setUnsaved(choices);
      // A member's hold for their own prompts alone.
      if (isOwner(project)) {
        save.mutate(choices);
      }
    },
  };
}
