import { useQueryClient } from "@tanstack/react-query";
import { Globe, Rocket } from "lucide-react";
import { useState } from "react";
import type { Deploy } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useCommits } from "../project/head-queries.ts";
import { useProject } from "../project/project-context.ts";
import { useService } from "../service-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded, Notice, Problem } from "../ui/states.tsx";
import { counted } from "../ui/wording.ts";
import { BeforePublishing } from "./before-publishing.tsx";
import { DeployRow } from "./deploy-row.tsx";
import { EARLIER_DATABASE, useDeploys } from "./use-deploys.ts";

const TARGETS = {
  local: { place: "This server", button: "Publish here" },
  cloudflare: { place: "Cloudflare", button: "Publish to Cloudflare" },
};

function Site({ target, deploys }: { target: Deploy["target"]; deploys: Deploy[] }) {
  const { project } = useProject();
  const queries = useQueryClient();
  const commits = useCommits(project).data;
  const publish = useAction(async () => {
    await api.deploy(project.id, { target, holdIfBroken: true });
    await queries.invalidateQueries({ queryKey: ["deploys"] });
  });
  const isBuilding = publish.isPending || deploys.some(({ status }) => status === "building");
  const action = { ...publish, isPending: isBuilding };

  const live = deploys.find((deploy) => deploy.live);
  const isCurrent = live?.commit === project.head && !live.usesEarlierDatabase;
  const behindBy = commits?.findIndex(({ sha }) => sha === live?.commit) ?? 0;
  const behind = behindBy > 0 ? `${counted(behindBy, "change")} behind` : "Behind";
  return (
    <>
      <section className="card site stack" aria-label="Site">
        <div className="row">
          <Globe className="muted" aria-hidden />
          {live ? (
            <>
              <a className="grow one-line" href={live.stableUrl} target="_blank" rel="noopener noreferrer">
                {live.stableUrl}
              </a>
              <CopyButton text={live.stableUrl} label="Copy the address" />
            </>
          ) : (
            <p className="muted">Not published yet. Its address appears here.</p>
          )}
        </div>
        <div className="row">
          <span className="grow" role="status">
            {isBuilding ? (
              <span className="muted small">Building it, and opening its pages…</span>
            ) : (
              live && (
                <span className={`badge ${isCurrent ? "good" : "warn"}`}>
                  {isCurrent ? "Up to date" : behind}
                </span>
              )
            )}
          </span>
          {isCurrent && !isBuilding ? (
            <span className="muted small">
              Changed a variable?{" "}
              <button
                type="button"
                className="link"
                onClick={() =>
                  confirm("Build and publish the same version again?") && publish.mutate(undefined)
                }
              >
                Rebuild
              </button>
            </span>
          ) : (
            <ActionButton action={action} icon={Rocket}>
              {live ? "Update" : TARGETS[target].button}
            </ActionButton>
          )}
        </div>
        {live?.usesEarlierDatabase && <Notice tone="warn">{EARLIER_DATABASE}</Notice>}
        <Problem error={publish.error} />
      </section>
      {!isCurrent && <BeforePublishing />}
      {deploys.length > 0 && (
        <section className="stack tight">
          <h3>Published versions</h3>
          <ul className="plain" aria-label="Deploys">
            {deploys.map((deploy) => (
              <DeployRow key={deploy.id} projectId={project.id} deploy={deploy} />
            ))}
          </ul>
        </section>
      )}
    </>
  );
}

export function PublishDialog({ onClose }: { onClose(): void }) {
  const { deployTargets } = useService();
  const deploys = useDeploys(useProject().project.id);
  const [chosen, setChosen] = useState<Deploy["target"]>();
  const target = chosen ?? deployTargets.find((name) => name === deploys.data?.[0]?.target) ?? "local";
  return (
    <Dialog title="Publish" onClose={onClose}>
      {deployTargets.length > 1 && (
        <fieldset className="segments start" aria-label="Where">
          {deployTargets.map((name) => (
            <button key={name} type="button" aria-pressed={name === target} onClick={() => setChosen(name)}>
              {TARGETS[name].place}
            </button>
          ))}
        </fieldset>
      )}
      <Loaded query={deploys}>
        {(list) => (
          <Site key={target} target={target} deploys={list.filter((deploy) => deploy.target === target)} />
        )}
      </Loaded>
    </Dialog>
  );
}
