import { useQuery } from "@tanstack/react-query";
import { AppWindow, FolderOpen } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import type { ProjectInfo } from "../../api/client.ts";
import { api } from "../api.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { ago } from "../ui/time.ts";

const PAGE = 24;

function ProjectCard({ project }: { project: ProjectInfo }) {
  const [hasNoPicture, setHasNoPicture] = useState(false);
  return (
    <Link to={`/projects/${project.id}`} className="project-card">
      <span className="thumbnail">
        <AppWindow aria-hidden />
        {project.head && !hasNoPicture && (
          <img
            src={`/v1/projects/${project.id}/thumbnail?head=${project.head}`}
            alt=""
            loading="lazy"
            onError={() => setHasNoPicture(true)}
          />
        )}
      </span>
      <strong className="one-line">{project.title}</strong>
      <span className="muted small">
        {project.template} · {ago(project.createdAt)}
      </span>
    </Link>
  );
}

/** One page of projects, and the next after it on request. */
export function ProjectGrid({ cursor }: { cursor?: string }) {
  const [showsMore, setShowsMore] = useState(false);
  const page = useQuery({
    queryKey: ["projects", cursor],
    queryFn: () => api.projects({ limit: PAGE, cursor }),
  });
  return (
    <Loaded query={page}>
      {({ projects, next }) => (
        <>
          {projects.length === 0 && (
            <Empty icon={FolderOpen} title="No projects yet">
              <p className="muted">Describe one above, or import code that you already have.</p>
            </Empty>
          )}
          <div className="project-grid">
            {projects.map((project) => (
              <ProjectCard key={project.id} project={project} />
            ))}
          </div>
          {next && showsMore && <ProjectGrid cursor={next} />}
          {next && !showsMore && (
            <button type="button" className="button" onClick={() => setShowsMore(true)}>
              Show more
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}
