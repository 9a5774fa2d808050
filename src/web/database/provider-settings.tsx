import { useQuery } from "@tanstack/react-query";
import type { ProviderChange, SignInProvider } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Problem } from "../ui/states.tsx";
import type { SettingsProps } from "./view.ts";

const PROVIDERS = {
  google: { title: "Google", console: "https://console.cloud.google.com/apis/credentials" },
  github: { title: "GitHub", console: "https://github.com/settings/developers" },
};

function Provider({ projectId, env, provider }: SettingsProps & { provider: SignInProvider }) {
  const { name, isOn, isCalled, clientId, callbackUrl } = provider;
  const { title, console: address } = PROVIDERS[name];
  const backend = api.backend(projectId, env);
  const save = useAction((client: ProviderChange) => backend.setProvider(name, client));
  const remove = useAction(() => backend.removeProvider(name));
  const [tone, state] = clientId
    ? ["good", "Set up"]
    : isOn
      ? ["", "Test people"]
      : isCalled
        ? ["warn", "The app needs it"]
        : ["", "Off"];
  return (
    <details className="card stack" open={env === "live" && isCalled && !clientId}>
      <summary>
        <strong>{title}</strong> <span className={`badge ${tone}`}>{state}</span>
      </summary>
      <div className="stack">
        <p className="muted small">
          <a href={address} target="_blank" rel="noreferrer">
            Make an OAuth client at {title}
          </a>
          , with this as its callback:
        </p>
        <div className="row">
          <code className="grow one-line">{callbackUrl}</code>
          <CopyButton text={callbackUrl} label={`Copy the callback for ${title}`} />
        </div>
        <form
          key={save.isSuccess ? save.submittedAt : 0}
          className="row wrap end"
          onSubmit={onSubmitFields(save.mutate)}
        >
          <Field
            label={`${title} client id`}
            name="clientId"
            required
            autoComplete="off"
            defaultValue={clientId ?? ""}
          />
          <Field
            label={`${title} client secret`}
            name="clientSecret"
            type="password"
            required
            autoComplete="new-password"
          />
          <button type="submit" className="button" disabled={save.isPending}>
            Save {title}
          </button>
          {clientId && (
            <button
              type="button"
              className="button quiet"
              onClick={() => confirm(`Stop signing people in with ${title}?`) && remove.mutate(undefined)}
            >
              Remove
            </button>
          )}
        </form>
        <Problem error={save.error ?? remove.error} />
      </div>
    </details>
  );
}

export function ProviderSettings(props: SettingsProps) {
  const { projectId, env } = props;
  const { data, error } = useQuery({
    queryKey: ["providers", projectId, env],
    queryFn: () => api.backend(projectId, env).providers(),
  });
  return (
    <section className="stack">
      <h2>Sign-in by Google and GitHub</h2>
      {data?.map((provider) => (
        <Provider key={provider.name} {...props} provider={provider} />
      ))}
      <Problem error={error} />
    </section>
  );
}
