import { useQuery, useQueryClient } from "@tanstack/react-query";
import { Globe, Rocket } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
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
import { LinkPreview } from "./link-preview.tsx";
import { EARLIER_DATABASE, useDeploys } from "./use-deploys.ts";

const TARGETS = {
  local: { place: "This server", button: "Publish here" },
  cloudflare: { place: "Cloudflare", button: "Publish to Cloudflare" },
};

type SiteProps = { target: Deploy["target"]; deploys: Deploy[]; onClose(): void };

function Site({ target, deploys, onClose }: SiteProps) {
  const { project } = useProject();
  const queries = useQueryClient();
  const commits = useCommits(project).data;
  const live = deploys.find((deploy) => deploy.live);
  const site = useQuery({
    queryKey: ["site", project.id, live?.id],
    queryFn: () => api.site(project.id),
  }).data;
  const [copyData, setCopyData] = useState(true);
  const takeOffline = useAction(() => api.takeOffline(project.id));
  const publish = useAction(async () => {
    await api.deploy(project.id, { target, copyData });
    await queries.invalidateQueries({ queryKey: ["deploys"] });
  });
  const isBuilding = publish.isPending || deploys.some(({ status }) => status === "building");
  const action = { ...publish, isPending: isBuilding };

  const isCurrent = live?.commit === project.head && !live.usesEarlierDatabase;
  const address = (target === "local" && site?.mainUrl) || live?.stableUrl;
  const behindBy = commits?.findIndex(({ sha }) => sha === live?.commit) ?? 0;
  const behind = behindBy > 0 ? `${counted(behindBy, "change")} behind` : "Behind";
  return (
    <>
      <section className="card site stack" aria-label="Site">
        <div className="row">
          <Globe className="muted" aria-hidden />
          {live && address ? (
            <>
              <a className="grow one-line" href={address} target="_blank" rel="noopener noreferrer">
                {address}
              </a>
              <CopyButton text={address} label="Copy the address" />
            </>
          ) : (
            <p className="muted">
              {site?.status === "offline"
                ? "The site is offline. Its data is kept."
                : "Not published yet. Its address appears here."}
            </p>
          )}
        </div>
        <div className="row">
          <span className="grow" role="status">
            {isBuilding ? (
              <span className="muted small">Building it, and trying it on a copy of live…</span>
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
        {site?.status === "unpublished" && (
          <label className="row small">
            <input
              type="checkbox"
              checked={copyData}
              onChange={(event) => setCopyData(event.target.checked)}
            />
            Start with the preview's rows, users and files. Test users are left out.
          </label>
        )}
        {site?.warnings.map(({ kind, message }) => (
          <Notice key={kind} tone="warn">
            {message}
            <Link to={`/projects/${project.id}/database?env=live&view=Settings`} onClick={onClose}>
              Add a mail server
            </Link>
          </Notice>
        ))}
        {live?.usesEarlierDatabase && <Notice tone="warn">{EARLIER_DATABASE}</Notice>}
        <Problem error={publish.error ?? takeOffline.error} />
      </section>
      {live && site && <LinkPreview projectId={project.id} deploy={live} url={site.mainUrl} />}
      {!isCurrent && <BeforePublishing />}
      {deploys.length > 0 && (
        <section className="stack tight">
          <h3>Published versions</h3>
          <ul className="plain" aria-label="Deploys">
            {deploys.map((deploy, index) => (
              <DeployRow key={deploy.id} deploy={deploy} isLatest={index === 0} />
            ))}
          </ul>
        </section>
      )}
      {live && (
        <button
          type="button"
          className="button quiet start"
          disabled={takeOffline.isPending}
          onClick={() => confirm("Take the site offline? Its data is kept.") && takeOffline.mutate(undefined)}
        >
          Take the site offline
        </button>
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
          <Site
            key={target}
            target={target}
            deploys={list.filter((deploy) => deploy.target === target)}
            onClose={onClose}
          />
        )}
      </Loaded>
    </Dialog>
  );
}
