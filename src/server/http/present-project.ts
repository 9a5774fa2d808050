import type { ProjectInfo } from "../../api/projects.ts";
import type { PreviewAddresses } from "../../preview/addresses.ts";
import type { Project } from "../../projects/projects.ts";

export async function presentProject(project: Project, addresses: PreviewAddresses): Promise<ProjectInfo> {
  return {
    id: project.id,
    name: project.name,
    title: project.title,
    template: project.template.name,
    accountId: project.accountId,
    head: await project.repository.head(),
    previewUrl: addresses.url(project.name),
    createdAt: project.createdAt.toISOString(),
  };
}
