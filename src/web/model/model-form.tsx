import { useState } from "react";
import type { ModelChoice, ModelSettings } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { type Fields, OptionFields, optionsIn } from "./model-options.tsx";

type Provider = ModelSettings["providers"][number];

/** The model didn't pass its test, and nothing was saved. */
class TestFailed extends Error {
  readonly choice: ModelChoice;

  constructor(message: string, choice: ModelChoice) {
    super(`${message} Nothing was saved.`);
    this.choice = choice;
  }
}

function bareName(model: string, { name }: Provider): string {
  return model.startsWith(`${name}:`) ? model.slice(name.length + 1) : model;
}

function fullName(model: string, provider: Provider): string {
  const bare = bareName(model.trim(), provider);
  return provider.name === "anthropic" ? bare : `${provider.name}:${bare}`;
}

/** The address and the key. A stored key is never sent to another address, so moving asks what becomes of it. */
function AccessFields({ provider }: { provider: Provider }) {
  const [url, setUrl] = useState(provider.url ?? "");
  const [key, setKey] = useState("");
  const hasMoved = !provider.needsKey && url.trim().replace(/\/+$/, "") !== (provider.url ?? "");
  const keepsKey = provider.hasKey && !hasMoved;
  const hint = provider.needsKey ? "" : "Only if the server asks for one";
  return (
    <>
      {!provider.needsKey && (
        <Field
          label="Server's address"
          name="url"
          type="url"
          required
          placeholder="http://localhost:8080/v1"
          value={url}
          onChange={({ target }) => setUrl(target.value)}
        />
      )}
      <Field
        label="API key"
        name="key"
        type="password"
        autoComplete="off"
        placeholder={keepsKey ? "One is stored. Leave this empty to keep it" : hint}
        required={provider.needsKey && !provider.hasKey}
        value={key}
        onChange={({ target }) => setKey(target.value.trim())}
      />
      {provider.hasKey && hasMoved && key === "" && (
        <label className="row small">
          <input type="checkbox" required /> Go on without the stored key, which belongs to the old address.
          To keep using it, enter it again.
        </label>
      )}
      {provider.name === "anthropic" && (
        <Field
          label="Workspace ID"
          name="workspace"
          placeholder="Only for a key that several workspaces share"
          defaultValue={provider.workspace}
        />
      )}
    </>
  );
}

function ModelFields({
  settings,
  provider,
  isCurrent,
}: {
  settings: ModelSettings;
  provider: Provider;
  isCurrent: boolean;
}) {
  const [name, setName] = useState(bareName(isCurrent ? settings.model : provider.example, provider));
  const entered = settings.models.find((model) => model.name === fullName(name, provider));
  return (
    <>
      <Field
        label="Model"
        name="name"
        required
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      <AccessFields provider={provider} />
      {/* Not a Disclosure: fields that are folded away must still be sent. */}
      <details onInvalidCapture={({ currentTarget }) => currentTarget.setAttribute("open", "")}>
        <summary>Price and limits</summary>
        <div key={entered?.name} className="stack">
          <OptionFields
            entered={entered}
            defaults={settings.defaults}
            takesContext={provider.name === "ollama"}
          />
        </div>
      </details>
    </>
  );
}

export function ModelForm({ settings, onDone }: { settings: ModelSettings; onDone(): void }) {
  const { model, providers } = settings;
  const current = providers.find(({ name }) => model.startsWith(`${name}:`))?.name ?? "anthropic";
  const [chosen, setChosen] = useState<string>(current);
  const provider = providers.find(({ name }) => name === chosen) as Provider;
  const store = (choice: ModelChoice) => api.chooseModel(choice).then(onDone);
  const saveAnyway = useAction(store);
  const save = useAction(async ({ name = "", key, url, workspace, ...fields }: Fields) => {
    const choice = {
      model: fullName(name, provider),
      key,
      url,
      workspace: workspace ?? null,
      ...optionsIn(fields),
    };
    const { works, message } = await api.testModel(choice);
    if (!works) {
      throw new TestFailed(message, choice);
    }
    await store(choice);
  });
  const untested = save.error instanceof TestFailed ? save.error.choice : undefined;
  return (
    <form
      className="stack"
      onSubmit={onSubmitFields(save.mutate)}
      onChange={() => save.isError && save.reset()}
    >
      <label className="field">
        Provider
        <select value={chosen} onChange={({ target }) => setChosen(target.value)}>
          {providers.map(({ name, title }) => (
            <option key={name} value={name}>
              {title}
            </option>
          ))}
        </select>
      </label>
      <ModelFields key={chosen} settings={settings} provider={provider} isCurrent={chosen === current} />
      <p className="muted small">
        Saving first has the model make one small call. The key is stored encrypted, and is never shown again.
        The choice holds for every project, from its next run.
      </p>
      <Problem error={save.error ?? saveAnyway.error} />
      <button type="submit" className="button primary" disabled={save.isPending}>
        {save.isPending && <Spinner />} {save.isPending ? "Testing the model…" : "Save"}
      </button>
      {untested && (
        <button
          type="button"
          className="button"
          disabled={saveAnyway.isPending}
          onClick={() => saveAnyway.mutate(untested)}
        >
          Save anyway
        </button>
      )}
    </form>
  );
}
