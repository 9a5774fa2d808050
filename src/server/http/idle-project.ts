import type { Project } from "../../projects/projects.ts";
import type { ApiServices } from "./api-services.ts";

/** For a change that must come between runs, since a run was told what the project holds. */
export async function idleProject(
  { projects, records }: Pick<ApiServices, "projects" | "records">,
  id: string,
): Promise<Project> {
  const project = await projects.get(id);
  await records.checkIdle(project.id);
  return project;
}
