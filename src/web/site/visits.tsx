import { useQuery } from "@tanstack/react-query";
import { api } from "../api.ts";
import { DataTable } from "../database/data-table.tsx";
import { Loaded } from "../ui/states.tsx";
import { counted } from "../ui/wording.ts";

export function VisitCounts({ projectId }: { projectId: string }) {
  const visits = useQuery({
    queryKey: ["visits", projectId],
    queryFn: () => api.liveSite(projectId).visits(),
  });
  return (
    <section className="stack">
      <h2>Visits in 30 days</h2>
      <Loaded query={visits}>
        {({ days, pages }) => {
          const most = Math.max(...days.map(({ views }) => views));
          return most === 0 ? (
            <p className="muted small">None yet. They are counted with no cookie.</p>
          ) : (
            <>
              <div className="bars">
                {days.map(({ day, views, visitors }) => {
                  const label = `${day}: ${counted(visitors, "visitor")}, ${counted(views, "page view")}`;
                  return (
                    <span
                      key={day}
                      role="img"
                      aria-label={label}
                      title={label}
                      style={{ height: `${(100 * views) / most}%` }}
                    />
                  );
                })}
              </div>
              <p className="muted small">Today: {counted(days.at(-1)?.visitors ?? 0, "visitor")}.</p>
              <DataTable
                label="Views by page"
                columns={["Page", "Views"]}
                rows={pages.map(({ page, views }) => ({ Page: page, Views: views }))}
              />
            </>
          );
        }}
      </Loaded>
    </section>
  );
}
