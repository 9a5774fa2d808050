import { api, useAction } from "../api.ts";
import { useDeploys } from "../publish/use-deploys.ts";
import { Problem } from "../ui/states.tsx";

const CHOICES = {
  live: { label: "Copy live's data here", question: "Replace the preview's data with a copy of live's?" },
  migrations: { label: "Start empty", question: "Empty the preview's database?" },
};

export function RefreshPreview({ projectId }: { projectId: string }) {
  const isPublished = useDeploys(projectId).data?.some(({ live }) => live);
  const refresh = useAction((from: keyof typeof CHOICES) => api.backend(projectId).refreshPreview(from));
  return (
    <section className="stack">
      <h2>The preview's data</h2>
      <p className="muted small">
        What it holds now is kept as a snapshot. Live isn't touched, and the preview never sends mail.
      </p>
      <fieldset className="row wrap" disabled={refresh.isPending}>
        {(isPublished ? (["live", "migrations"] as const) : (["migrations"] as const)).map((from) => (
          <button
            key={from}
            type="button"
            className="button"
            onClick={() => confirm(CHOICES[from].question) && refresh.mutate(from)}
          >
            {CHOICES[from].label}
          </button>
        ))}
        <span className="muted small" role="status">
          {refresh.isPending ? "Working on it…" : refresh.isSuccess && "Done."}
        </span>
      </fieldset>
      <Problem error={refresh.error} />
    </section>
  );
}
