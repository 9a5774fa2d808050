import type { Context } from "hono";
import type { ProjectInfo } from "../../api/projects.ts";
import { messageOf } from "../../platform/errors.ts";
import { isConnectionFault } from "../../platform/store/database.ts";
import type { PreviewAddresses } from "../../preview/addresses.ts";
import type { Project } from "../../projects/projects.ts";
import { admissionOf, standingIn } from "./person.ts";

/** One damaged repository must not break a list of projects. */
function headOf({ name, repository }: Project): Promise<string | null> {
  return repository.head().catch((error) => {
    if (isConnectionFault(error)) {
      throw error;
    }
    console.error(`The repository of ${name} can't be read: ${messageOf(error)}`);
    return null;
  });
}

export async function presentProject(
  project: Project,
  addresses: PreviewAddresses,
  context: Context,
): Promise<ProjectInfo> {
  const { role = "viewer", member } = standingIn(admissionOf(context).person, project) ?? {};
  return {
    id: project.id,
    name: project.name,
    title: project.title,
    template: project.template.name,
    accountId: project.accountId,
    you: { role, memberId: member?.id ?? null },
    head: await headOf(project),
    previewUrl: addresses.url(project.previewName),
    preferences: project.preferences,
    createdAt: project.createdAt.toISOString(),
  };
}
