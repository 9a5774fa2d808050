import { useQueryClient } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import type { ProjectInfo } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useDeploys } from "../publish/use-deploys.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/states.tsx";
import { forgetStored } from "../ui/stored.ts";

function Confirmation({ project, onClose }: { project: ProjectInfo; onClose(): void }) {
  const navigate = useNavigate();
  const queries = useQueryClient();
  const isAtCloudflare = useDeploys(project.id).data?.some(
    ({ live, target }) => live && target === "cloudflare",
  );
  const remove = useAction(async () => {
    await api.deleteProject(project.id);
    forgetStored(`project:${project.id}`);
    forgetStored(`preview:${project.id}`);
    await navigate("/");
    // Or Back would show it again until the service answers.
    queries.removeQueries({ queryKey: ["project"] });
  });
  return (
    <Dialog title={`Delete ${project.title}?`} onClose={onClose}>
      <p>
        Its published site goes too, with its history, its chat and the rows, users and files of its embedded
        database. This can't be undone.
      </p>
      <p className="muted small">
        A git remote and a Supabase project of your own are left as they are.{" "}
        {isAtCloudflare && "So is the copy at Cloudflare: remove it there."}
      </p>
      <Problem error={remove.error} />
      <div className="row">
        <ActionButton action={remove} className="button danger">
          Delete
        </ActionButton>
        <button type="button" className="button" onClick={onClose}>
          Keep it
        </button>
      </div>
    </Dialog>
  );
}

export function DeleteProject({ project }: { project: ProjectInfo }) {
  const [isAsking, setAsking] = useState(false);
  return (
    <section className="stack">
      <h2>Delete</h2>
      <button type="button" className="button start bad-text" onClick={() => setAsking(true)}>
        <Trash2 aria-hidden /> Delete project
      </button>
      {isAsking && <Confirmation project={project} onClose={() => setAsking(false)} />}
    </section>
  );
}
