import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { api, useAction } from "../api.ts";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem } from "../ui/states.tsx";

export function Variables({ projectId }: { projectId: string }) {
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
