import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { AppUser } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Loaded, Problem } from "../ui/states.tsx";
import { DataTable } from "./data-table.tsx";
import { LoadButton } from "./load-dialog.tsx";
import { Pager, Search, usePaging } from "./paging.tsx";
import { localTime, type ViewProps } from "./view.ts";

export function UsersView({ projectId, env }: ViewProps) {
  const backend = api.backend(projectId, env);
  const paging = usePaging();
  const page = useQuery({
    queryKey: ["users", projectId, env, paging.page],
    queryFn: () => backend.users(paging.page),
    placeholderData: keepPreviousData,
  });
  const toggle = useAction(({ id, admin }: AppUser) => backend.setAdmin(id, !admin));
  return (
    <div className="stack">
      <div className="row wrap">
        <Search paging={paging} label="Search users" />
        <LoadButton projectId={projectId} env={env} />
      </div>
      <p className="muted small">
        A new admin has the role after signing in again. What it allows is up to the app.
      </p>
      <Problem error={toggle.error} />
      <Loaded query={page}>
        {({ users, next }) => (
          <>
            <DataTable
              label="Users"
              columns={["Email", "Role", "Joined", "Last sign-in", "Id"]}
              rows={users.map((user) => ({
                user,
                Email: user.email ? `${user.email}${user.confirmed ? "" : " (not confirmed)"}` : "Guest",
                Role: user.admin ? "Admin" : "User",
                Joined: localTime(user.createdAt),
                "Last sign-in": localTime(user.lastSignInAt),
                Id: user.id,
              }))}
              actions={({ user }) => (
                <button
                  type="button"
                  className="button"
                  disabled={toggle.isPending}
                  onClick={() => toggle.mutate(user)}
                >
                  {user.admin ? "Remove admin" : "Make admin"}
                </button>
              )}
            />
            <Pager paging={paging} next={next} isEmpty={users.length === 0 && !page.isFetching} />
          </>
        )}
      </Loaded>
    </div>
  );
}
