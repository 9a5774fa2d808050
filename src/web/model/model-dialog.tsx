import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ModelSettings } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useService } from "../service-context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Loaded, Problem, Spinner } from "../ui/states.tsx";

function ModelForm({ settings: { model, providers }, onDone }: { settings: ModelSettings; onDone(): void }) {
  const current = providers.find(({ name }) => model.startsWith(`${name}:`))?.name ?? "anthropic";
  const [chosen, setChosen] = useState<string>(current);
  const provider = providers.find(({ name }) => name === chosen);
  const prefix = chosen === "anthropic" ? "" : `${chosen}:`;
  const bare = (name: string) => (name.startsWith(`${chosen}:`) ? name.slice(chosen.length + 1) : name);
  const save = useAction(async ({ name = "", key, url }: Record<string, string | undefined>) => {
    const { isReady } = await api.chooseModel({ model: prefix + bare(name), key, url });
    if (!isReady) {
      throw new Error(`This model still needs its ${provider?.needsKey ? "key" : "server's address"}.`);
    }
    onDone();
  });
  const keyHint = provider?.hasKey
    ? "One is stored. Leave this empty to keep it"
    : provider?.needsKey
      ? ""
      : "Only if the server asks for one";
  return (
    <form className="stack" onSubmit={onSubmitFields(save.mutate)}>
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
      <div key={chosen} className="stack">
        <Field
          label="Model"
          name="name"
          required
          defaultValue={bare(chosen === current ? model : (provider?.example ?? ""))}
        />
        {!provider?.needsKey && (
          <Field label="Server's address" name="url" type="url" placeholder="http://localhost:11434/v1" />
        )}
        <Field
          label="API key"
          name="key"
          type="password"
          autoComplete="off"
          placeholder={keyHint}
          required={provider?.needsKey && !provider.hasKey}
        />
      </div>
      <p className="muted small">
        The key is stored encrypted by the service, and is never shown again. The choice holds for every
        project, from its next run.
      </p>
      <Problem error={save.error} />
      <button type="submit" className="button primary" disabled={save.isPending}>
        {save.isPending && <Spinner />} Save
      </button>
    </form>
  );
}

function ModelDialog({ onClose }: { onClose(): void }) {
  const settings = useQuery({ queryKey: ["model"], queryFn: () => api.modelSettings(), gcTime: 0 });
  return (
    <Dialog title="Choose a model" onClose={onClose}>
      <Loaded query={settings}>{(loaded) => <ModelForm settings={loaded} onDone={onClose} />}</Loaded>
    </Dialog>
  );
}

export function ModelButton({ className = "button", children }: { className?: string; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" className={className} onClick={() => setOpen(true)}>
        {children}
      </button>
      {isOpen && <ModelDialog onClose={() => setOpen(false)} />}
    </>
  );
}

export function NoModelNotice() {
  return (
    !useService().model && (
      <div className="row draft-note small">
        <span className="grow">Changes by chat need a model.</span>
        <ModelButton>Enter a key</ModelButton>
      </div>
    )
  );
}
