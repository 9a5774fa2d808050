import { Trash2 } from "lucide-react";
import type { SiteChange, SiteInfo } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem } from "../ui/states.tsx";

type Props = { projectId: string; site: SiteInfo };

const STATES = {
  live: "It is at",
  unpublished: "Once published, it will be at",
  offline: "It is offline. Its address is",
};

export function SiteName({ projectId, site: { name, url, status } }: Props) {
  const rename = useAction((change: SiteChange) => api.liveSite(projectId).change(change));
  return (
    <section className="stack">
      <h2>Name</h2>
      <p className="muted small">
        {STATES[status]}{" "}
        <a href={url} target="_blank" rel="noopener noreferrer">
          {url}
        </a>
        . Earlier addresses go on working.
      </p>
      <form key={name} className="row wrap end" onSubmit={onSubmitFields(rename.mutate)}>
        <Field label="Site name" name="name" required defaultValue={name} autoComplete="off" />
        <button type="submit" className="button" disabled={rename.isPending}>
          Save name
        </button>
      </form>
      <Problem error={rename.error} />
    </section>
  );
}

export function Domains({ projectId, site: { domains } }: Props) {
  const add = useAction((host: string) => api.liveSite(projectId).addDomain(host));
  const remove = useAction((host: string) => api.liveSite(projectId).removeDomain(host));
  return (
    <section className="stack">
      <h2>Domains</h2>
      {domains.map(({ host, record, addresses, hasArrived }) => (
        <div key={host} className="card stack tight">
          <div className="row">
            <strong className="grow one-line">{host}</strong>
            <span className={`badge ${hasArrived ? "good" : "warn"}`}>
              {hasArrived ? "Connected" : "Waiting for DNS"}
            </span>
            <IconButton
              icon={Trash2}
              label={`Remove ${host}`}
              onClick={() => confirm(`Stop serving ${host}?`) && remove.mutate(host)}
            />
          </div>
          {!hasArrived && (
            <>
              <p className="muted small">
                Where you bought the domain, add a {record.type} record for {record.name} with this value:
              </p>
              <div className="row">
                <code className="grow one-line">{record.value}</code>
                <CopyButton text={record.value} label="Copy the value" />
              </div>
              {addresses.length > 0 && (
                <p className="muted small">
                  If it takes no CNAME there, point it at {addresses.join(" and ")}.
                </p>
              )}
            </>
          )}
        </div>
      ))}
      <form
        key={domains.length}
        className="row wrap end"
        onSubmit={onSubmitFields(({ host = "" }) => add.mutate(host))}
      >
        <Field label="Domain" name="host" required placeholder="www.example.com" autoComplete="off" />
        <button type="submit" className="button" disabled={add.isPending}>
          Add domain
        </button>
      </form>
      <Problem error={add.error ?? remove.error} />
    </section>
  );
}

export function Access({ projectId, site: { access } }: Props) {
  const change = useAction((wanted: SiteChange) => api.liveSite(projectId).change(wanted));
  const renew = useAction(() => api.renewPreview(projectId));
  return (
    <>
      <section className="stack">
        <h2>Who may open it</h2>
        <p className="muted small" role="status">
          {access === "public" ? "Anyone." : "Whoever has the password."}
        </p>
        <form
          key={change.isSuccess ? change.submittedAt : 0}
          className="row wrap end"
          onSubmit={onSubmitFields(change.mutate)}
        >
          <Field
            label="Site password"
            name="password"
            type="password"
            required
            minLength={8}
            autoComplete="new-password"
          />
          <button type="submit" className="button" disabled={change.isPending}>
            {access === "public" ? "Set password" : "Change password"}
          </button>
          {access === "password" && (
            <button
              type="button"
              className="button quiet"
              onClick={() => change.mutate({ access: "public" })}
            >
              Make it public
            </button>
          )}
        </form>
        <Problem error={change.error} />
      </section>
      <section className="stack">
        <h2>The preview's address</h2>
        <p className="muted small" role="status">
          {renew.isSuccess
            ? "It has a new one, and the old one no longer works."
            : "Anyone who has it can see your unpublished work."}
        </p>
        <button
          type="button"
          className="button start"
          disabled={renew.isPending}
          onClick={() =>
            confirm("Give the preview a new address? Links to the old one stop working.") &&
            renew.mutate(undefined)
          }
        >
          Renew the address
        </button>
        <Problem error={renew.error} />
      </section>
    </>
  );
}
