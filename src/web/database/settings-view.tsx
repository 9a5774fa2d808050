import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import type { HostedAuth } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Variables } from "../settings/variables.tsx";
import { ActionButton } from "../ui/action-button.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import { ProviderSettings } from "./provider-settings.tsx";
import { RefreshPreview } from "./refresh-preview.tsx";
import { SignInSettings } from "./sign-in-settings.tsx";
import type { SettingsProps } from "./view.ts";

type Props = { projectId: string };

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

function HostedProject({ projectId, env }: SettingsProps) {
  const backend = api.backend(projectId, env);
  const offer = useQuery({ queryKey: ["hosted-auth", projectId, env], queryFn: () => backend.hostedAuth() });
  const accept = useAction((settings: HostedAuth) => backend.setHostedAuth(settings));
  const deploy = useAction(() => backend.deployFunctions());
  return (
    <section className="stack">
      <h2>At Supabase</h2>
      <Loaded query={offer}>
        {({ current, suggested }) =>
          JSON.stringify(current) === JSON.stringify(suggested) ? (
            <p className="notice good">Mailed links lead to this app's address.</p>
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
          {deploy.isSuccess
            ? "They are up to date."
            : `This also happens with each ${env === "live" ? "publish" : "run"}.`}
        </span>
      </div>
      <Problem error={accept.error ?? deploy.error} />
    </section>
  );
}

export function SettingsView(props: SettingsProps) {
  const { projectId, env, mode } = props;
  return (
    <>
      {mode === "oauth" && <HostedProject {...props} />}
      <Variables projectId={projectId} env={env} />
      <Outbound projectId={projectId} />
      {mode !== "paste" && <SignInSettings {...props} />}
      {mode !== "paste" && <ProviderSettings {...props} />}
      {mode === "embedded" && env === "preview" && <RefreshPreview projectId={projectId} />}
    </>
  );
}
