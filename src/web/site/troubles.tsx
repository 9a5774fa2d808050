import { useQuery } from "@tanstack/react-query";
import type { ProjectInfo, Trouble } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner } from "../project/roles.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem } from "../ui/states.tsx";
import { ago } from "../ui/time.ts";
import { counted, placeOf } from "../ui/wording.ts";

const REFRESH_MS = 30_000;

export function useTroubles(project: ProjectInfo) {
  return useQuery({
    queryKey: ["troubles", project.id],
    queryFn: () => api.liveSite(project.id).troubles(),
    enabled: isOwner(project),
    refetchInterval: REFRESH_MS,
  });
}

function TroubleCard({ trouble }: { trouble: Trouble }) {
  const { id, summary, detail, page, count, people, lastAt, prompt } = trouble;
  const { project, activeRun, ask } = useProject();
  const fix = useAction(() => ask(prompt));
  const dismiss = useAction(() => api.liveSite(project.id).dismissTrouble(id));
  const facts = [
    people > 0 && (people === 1 ? "1 person" : `${people.toLocaleString("en")} people`),
    counted(count, "time"),
    `last ${ago(lastAt)}`,
    page && `on ${page}`,
  ];
  return (
    <li className="card stack tight">
      <strong>{summary}</strong>
      <p className="muted small">{facts.filter(Boolean).join(", ")}</p>
      {trouble.file && <code>{placeOf(trouble)}</code>}
      {detail && !summary.includes(detail.replace(/^\w*Error: /, "")) && (
        <p className="muted small clamped">{detail}</p>
      )}
      <div className="row">
        <ActionButton action={fix} className="button" disabled={activeRun !== undefined}>
          Fix this
        </ActionButton>
        <ActionButton action={dismiss} className="button quiet">
          Dismiss
        </ActionButton>
      </div>
      <Problem error={fix.error ?? dismiss.error} />
    </li>
  );
}

export function Troubles() {
  const { data, error } = useTroubles(useProject().project);
  return (
    <section className="stack">
      <h2>Trouble</h2>
      {data?.length === 0 && (
        <p className="muted small">No errors, failed requests or failed jobs have been seen.</p>
      )}
      <ul className="plain stack">
        {data?.map((trouble) => (
          <TroubleCard key={trouble.id} trouble={trouble} />
        ))}
      </ul>
      <Problem error={error} />
    </section>
  );
}
