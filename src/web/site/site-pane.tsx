import { useQuery } from "@tanstack/react-query";
import { api } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { Loaded } from "../ui/states.tsx";
import { Access, Domains, SiteName } from "./addresses.tsx";
import { Troubles } from "./troubles.tsx";
import { VisitCounts } from "./visits.tsx";

const DNS_POLL_MS = 15_000;

export function SitePane() {
  const { id } = useProject().project;
  const site = useQuery({
    queryKey: ["site", id],
    queryFn: () => api.site(id),
    refetchInterval: ({ state }) =>
      state.data?.domains.some(({ hasArrived }) => !hasArrived) ? DNS_POLL_MS : false,
  });
  return (
    <Loaded query={site}>
      {(info) => (
        <div className="scroll padded">
          <div className="settings">
            {info.status !== "unpublished" && (
              <>
                <Troubles />
                <VisitCounts projectId={id} />
              </>
            )}
            <SiteName projectId={id} site={info} />
            <Domains projectId={id} site={info} />
            <Access projectId={id} site={info} />
          </div>
        </div>
      )}
    </Loaded>
  );
}
