import { useQuery } from "@tanstack/react-query";
import { Rocket } from "lucide-react";
import type { Deploy, ProjectInfo } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useService } from "../service-context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Empty, Loaded, Problem, Spinner } from "../ui/states.tsx";
import { ago } from "../ui/time.ts";

const POLL_MS = 1000;
const BUTTON_LABELS = { local: "Publish here", cloudflare: "Publish to Cloudflare" };

function DeployRow({ deploy, onRollBack }: { deploy: Deploy; onRollBack(): void }) {
  const { status, live, url, stableUrl, commit, target, createdAt, error, check } = deploy;
  const isBroken = check?.status === "failed";
  const label = <code>{commit.slice(0, 7)}</code>;
  return (
    <li className="card stack">
      <div className="row">
        {status === "succeeded" ? (
          <a href={url} target="_blank" rel="noopener noreferrer">
            {label}
          </a>
        ) : (
          label
        )}
        <span className="grow muted small">
          {target} · {ago(createdAt)}
        </span>
        {status === "building" && <Spinner />}
        {live && <span className="badge good">Live</span>}
        {status === "succeeded" && !live && (
          <button type="button" className="button" onClick={onRollBack}>
            {isBroken ? "Publish anyway" : "Roll back to this"}
          </button>
        )}
      </div>
      {live && (
        <a className="one-line small" href={stableUrl} target="_blank" rel="noopener noreferrer">
          {stableUrl}
        </a>
      )}
      <Problem error={error} />
      {isBroken && (
        <Problem
          error={`${live ? "This version is broken." : "This version is broken, so it was not published."} On ${check.faults[0]?.route}: ${check.faults[0]?.message.split("\n")[0]}`}
        />
      )}
      {check?.status === "skipped" && <p className="muted small">Its pages were not opened. {check.note}</p>}
    </li>
  );
}

export function PublishDialog({ project, onClose }: { project: ProjectInfo; onClose(): void }) {
  const { deployTargets } = useService();
  const deploys = useQuery({
    queryKey: ["deploys", project.id],
    queryFn: () => api.deploys(project.id),
    refetchInterval: ({ state }) =>
      state.data?.some(({ status }) => status === "building") ? POLL_MS : false,
  });
  const publish = useAction((target: Deploy["target"]) =>
    api.deploy(project.id, { target, holdIfBroken: true }),
  );
  const rollBack = useAction((id: string) => api.rollBack(project.id, id));
  return (
    <Dialog title="Publish" onClose={onClose}>
      <p className="muted small">
        Builds the current commit for production and opens its pages. If that fails, the last deploy stays
        live.
      </p>
      <div className="row wrap">
        {deployTargets.map((target) => (
          <button
            key={target}
            type="button"
            className="button primary"
            disabled={publish.isPending}
            onClick={() => publish.mutate(target)}
          >
            {BUTTON_LABELS[target]}
          </button>
        ))}
      </div>
      <Problem error={publish.error ?? rollBack.error} />
      <Loaded query={deploys}>
        {(list) =>
          list.length === 0 ? (
            <Empty icon={Rocket} title="Not published yet" />
          ) : (
            <ul className="plain stack" aria-label="Deploys">
              {list.map((deploy) => (
                <DeployRow key={deploy.id} deploy={deploy} onRollBack={() => rollBack.mutate(deploy.id)} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Dialog>
  );
}
