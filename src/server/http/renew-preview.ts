import type { Project } from "../../projects/projects.ts";
import type { ApiServices } from "./api-services.ts";

/** Gives the preview a new secret address, and drops whoever is connected by the old one. */
export async function renewPreview(
  project: Project,
  { projects, databases }: Pick<ApiServices, "projects" | "databases">,
): Promise<Project> {
  const renewed = await projects.renewPreview(project);
  databases.environments.changed();
  databases.databases.closeSockets({ projectId: project.id, kind: "preview" });
  return renewed;
}
