import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Check, Info, TriangleAlert } from "lucide-react";
import { Link } from "react-router";
import type { ReportItem } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Notice, Problem } from "../ui/states.tsx";
import { placeOf } from "../ui/wording.ts";

const GROUPS = [
  { status: "needs_you", title: "Needs you", icon: <TriangleAlert className="warn-text" aria-hidden /> },
  { status: "changed", title: "What was changed", icon: <Info className="muted" aria-hidden /> },
  { status: "ok", title: "What works", icon: <Check className="good-text" aria-hidden /> },
];

type Props = { projectId: string; ask(prompt: string): Promise<unknown> };

function Item({ projectId, item, ask }: Props & { item: ReportItem }) {
  const fix = useAction(() => ask(item.fix ?? ""));
  const connect = useAction(
    async () => item.connect && api.connectSupabase(projectId, { mode: "paste", ...item.connect }),
  );
  return (
    <div className="stack grow tight">
      <p>
        {item.message}{" "}
        {item.file && !item.message.includes(item.file) && <code className="muted">{placeOf(item)}</code>}
      </p>
      <div className="row wrap">
        {item.fix && (
          <ActionButton action={fix} className="button">
            Fix this
          </ActionButton>
        )}
        {item.variables && (
          <Link className="button" to={`/projects/${projectId}/settings`}>
            Set the variables
          </Link>
        )}
        {item.connect && !connect.data && (
          <ActionButton action={connect} className="button">
            Use its real data
          </ActionButton>
        )}
      </div>
      {connect.data && (
        <Notice tone={connect.data.warning ? "warn" : "good"}>
          {connect.data.warning ?? "The app now uses its Supabase project."}
        </Notice>
      )}
      <Problem error={fix.error ?? connect.error} />
    </div>
  );
}

export function ImportReport({ report, ...props }: Props & { report: ReportItem[] }) {
  return GROUPS.map(({ status, title, icon }) => {
    const items = report.filter((item) => item.status === status);
    return (
      items.length > 0 && (
        <section key={status} className="stack tight" aria-label={title}>
          <h3>{title}</h3>
          {items.map((item) => (
            <div key={placeOf(item) + item.message} className="aside">
              {icon}
              <Item item={item} {...props} />
            </div>
          ))}
        </section>
      )
    );
  });
}

/** The report again, where an imported project's chat begins. */
export function ImportNotes({ startsOpen }: { startsOpen: boolean }) {
  const { project, ask } = useProject();
  const { data: report = [] } = useQuery({
    queryKey: ["import-report", project.id, project.head],
    queryFn: () => api.importReport(project.id),
    placeholderData: keepPreviousData,
  });
  return (
    report.length > 0 && (
      <Disclosure
        className="tool-card"
        summary={<strong className="grow">What the import found</strong>}
        startsOpen={startsOpen}
      >
        {() => (
          <div className="stack padded">
            <ImportReport projectId={project.id} report={report} ask={ask} />
          </div>
        )}
      </Disclosure>
    )
  );
}
