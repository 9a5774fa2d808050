import { useQuery } from "@tanstack/react-query";
import { inDollars } from "../../api/dollars.ts";
import { api } from "../api.ts";
import { Problem } from "../ui/states.tsx";
import { counted } from "../ui/wording.ts";

export function ProjectCost({ projectId }: { projectId: string }) {
  const { data, error } = useQuery({
    queryKey: ["project", projectId, "usage"],
    queryFn: () => api.projectUsage(projectId),
  });
  const tokens = Object.values(data?.usage ?? {}).reduce((total, count) => total + count, 0);
  if (!data || tokens === 0) {
    return <Problem error={error} />;
  }
  return (
    <p className="small muted">
      This project has used {counted(tokens, "token")} in {counted(data.runs, "run")}
      {data.cost > 0 && `, for about ${inDollars(data.cost)}`}.
      {data.unpricedRuns > 0 && ` The model had no price in ${counted(data.unpricedRuns, "run")}.`}
    </p>
  );
}
