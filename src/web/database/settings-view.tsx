import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import type { HostedAuth } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import type { ViewProps } from "./view.ts";

type Props = { projectId: string };

function Variables({ projectId }: Props) {
  const backend = api.backend(projectId);
  const variables = useQuery({ queryKey: ["variables", projectId], queryFn: () => backend.variables() });
  const save = useAction(({ name = "", value = "" }: Record<string, string | undefined>) =>
    backend.setVariable(name, value),
  );
  const remove = useAction((name: string) => backend.deleteVariable(name));
  return (
    <section className="stack">
      <h2>Variables and secrets</h2>
      <p className="muted small">
        A name that starts with VITE_, NEXT_PUBLIC_ or PUBLIC_ is visible to every visitor. Any other is a
        secret for functions and the server, and is never shown again.
      </p>
      {variables.data?.map(({ name, secret, value }) => (
        <p key={name} className="row">
          <code>{name}</code>
          <span className="grow one-line muted">{secret ? "Secret" : value}</span>
          <IconButton
            icon={Trash2}
            label={`Remove ${name}`}
            onClick={() => confirm(`Remove ${name}?`) && remove.mutate(name)}
          />
        </p>
      ))}
      <form
        key={save.isSuccess ? save.submittedAt : 0}
        className="row wrap end"
        onSubmit={onSubmitFields(save.mutate)}
      >
        <Field label="Name" name="name" required autoComplete="off" placeholder="STRIPE_SECRET_KEY" />
        <Field label="Value" name="value" type="password" required autoComplete="new-password" />
        <button type="submit" className="button" disabled={save.isPending}>
          Save variable
        </button>
      </form>
      <Problem error={variables.error ?? save.error ?? remove.error} />
    </section>
  );
}

function Outbound({ projectId }: Props) {
  const backend = api.backend(projectId);
  const { data: hosts, error } = useQuery({
    queryKey: ["outbound", projectId],
    queryFn: () => backend.outbound(),
  });
  const save = useAction((wanted: string[]) => backend.outbound([...new Set(wanted)]));
  return (
    <section className="stack">
      <h2>Outside hosts</h2>
      <p className="muted small">Functions and the server that run here can reach these, and nothing else.</p>
      {hosts?.map((host) => (
        <p key={host} className="row">
          <code className="grow">{host}</code>
          <IconButton
            icon={Trash2}
            label={`Remove ${host}`}
            onClick={() => save.mutate(hosts.filter((other) => other !== host))}
          />
        </p>
      ))}
      <form
        key={hosts?.join()}
        className="row wrap end"
        onSubmit={onSubmitFields(({ host = "" }) => hosts && save.mutate([...hosts, host]))}
      >
        <Field label="Host" name="host" required placeholder="api.stripe.com" />
        <button type="submit" className="button" disabled={save.isPending}>
          Allow host
        </button>
      </form>
      <Problem error={error ?? save.error} />
    </section>
  );
}

function EmbeddedSignIn({ projectId }: Props) {
  const backend = api.backend(projectId);
  const auth = useQuery({ queryKey: ["auth", projectId], queryFn: () => backend.auth() });
  const save = useAction((confirmEmail: boolean) => backend.auth({ confirmEmail }));
  return (
    <section className="stack">
      <h2>Sign-in</h2>
      <label className="row">
        <input
          type="checkbox"
          checked={auth.data?.confirmEmail ?? false}
          disabled={!auth.data}
          onChange={(event) => save.mutate(event.target.checked)}
        />
        New users must confirm their email address
      </label>
      <Problem error={auth.error ?? save.error} />
    </section>
  );
}

function HostedProject({ projectId }: Props) {
  const backend = api.backend(projectId);
  const offer = useQuery({ queryKey: ["hosted-auth", projectId], queryFn: () => backend.hostedAuth() });
  const accept = useAction((settings: HostedAuth) => backend.setHostedAuth(settings));
  const deploy = useAction(() => backend.deployFunctions());
  return (
    <section className="stack">
      <h2>At Supabase</h2>
      <Loaded query={offer}>
        {({ current, suggested }) =>
          JSON.stringify(current) === JSON.stringify(suggested) ? (
            <p className="notice good">Sign-in is set up for this app's addresses.</p>
          ) : (
            <div className="card stack">
              <p>For mailed links and guests to work, Supabase needs these settings.</p>
              <p className="small">Site URL: {suggested.siteUrl}</p>
              <p className="small">Links may lead to: {suggested.redirectUrls.join(", ")}</p>
              <p className="small">Anonymous sign-in: {suggested.anonymousSignIns ? "on" : "off"}</p>
              <button
                type="button"
                className="button primary start"
                disabled={accept.isPending}
                onClick={() => accept.mutate(suggested)}
              >
                Apply these settings
              </button>
            </div>
          )
        }
      </Loaded>
      <div className="row">
        <ActionButton action={deploy} className="button">
          Deploy functions and secrets
        </ActionButton>
        <span className="muted small" role="status">
          {deploy.isSuccess ? "They are up to date." : "This also happens after each run."}
        </span>
      </div>
      <Problem error={accept.error ?? deploy.error} />
    </section>
  );
}

export function SettingsView({ projectId, database: { mode } }: ViewProps) {
  return (
    <>
      {mode === "oauth" && <HostedProject projectId={projectId} />}
      <Variables projectId={projectId} />
      <Outbound projectId={projectId} />
      {mode === "embedded" && <EmbeddedSignIn projectId={projectId} />}
    </>
  );
}
