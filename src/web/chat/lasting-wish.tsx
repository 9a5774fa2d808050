import { useQuery } from "@tanstack/react-query";
import { BookmarkPlus } from "lucide-react";
import { api, useAction } from "../api.ts";
import { textAt } from "../code/text-at.ts";
import { useFiles } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { mayEdit } from "../project/roles.ts";
import { instructionsPath } from "../settings/instructions-path.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem } from "../ui/states.tsx";

/** The agent's offer to keep something in the instructions, which outlast the chat that it is shown. */
export function LastingWish({ wish }: { wish: string }) {
  const { project } = useProject();
  const head = project.head ?? "";
  const path = instructionsPath(useFiles(project).data ?? []);
  const { data: text } = useQuery({
    queryKey: ["instructions", project.id, head, path],
    queryFn: () => textAt(project.id, path, head),
    enabled: head !== "",
    staleTime: "static",
  });
  const add = useAction(() =>
    api.saveFile(project.id, path, `${`${text?.trimEnd()}\n\n${wish}`.trimStart()}\n`, head),
  );
  if (typeof text !== "string" || !mayEdit(project)) {
    return null;
  }
  return text.includes(wish) ? (
    <p className="aside muted">
      <BookmarkPlus aria-hidden /> In the instructions: {wish}
    </p>
  ) : (
    <section className="card stack" aria-label="Keep this wish">
      <p className="small muted">The agent forgets older chat. Should this hold for every later change?</p>
      <p>{wish}</p>
      <ActionButton action={add} className="button start" icon={BookmarkPlus}>
        Add to the instructions
      </ActionButton>
      <Problem error={add.error} />
    </section>
  );
}
