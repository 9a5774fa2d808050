import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { Link, useParams } from "react-router";
import { api, hasStatus, isUnreachable } from "../api.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { TopBar } from "../ui/top-bar.tsx";
import { Workbench } from "./workbench.tsx";

const POLL_MS = 4000;

export function ProjectScreen() {
  const { id = "" } = useParams();
  const project = useQuery({
    queryKey: ["project", id],
    queryFn: () => api.project(id),
    refetchInterval: POLL_MS,
  });
  if (hasStatus(project.error, 404)) {
    return (
      <>
        <TopBar />
        <main>
          <Empty icon={Trash2} title="Deleted">
            <p className="muted">
              This project was deleted or is no longer shared with you, or there never was one at this
              address.
            </p>
            <Link className="button" to="/">
              See your projects
            </Link>
          </Empty>
        </main>
      </>
    );
  }
  const isCutOff = isUnreachable(project.failureReason ?? project.error);
  return (
    <>
      {!project.data && <TopBar />}
      <Loaded query={project}>
        {(loaded) => <Workbench key={loaded.id} project={loaded} isCutOff={isCutOff} />}
      </Loaded>
    </>
  );
}
