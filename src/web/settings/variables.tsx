import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import type { EnvironmentKind } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem } from "../ui/states.tsx";

const PLACES = { preview: "The preview", live: "Live" };

/** With no `env` it lists the preview's, and changes both. */
export function Variables({ projectId, env }: { projectId: string; env?: EnvironmentKind }) {
  const variables = useQuery({
    queryKey: ["variables", projectId, env],
    queryFn: () => api.backend(projectId, env).variables(),
  });
  const save = useAction(({ name = "", value = "", place }: Record<string, string | undefined>) =>
    api.backend(projectId, place as EnvironmentKind | undefined).setVariable(name, value),
  );
  const remove = useAction((name: string) => api.backend(projectId, env).deleteVariable(name));
  const where = env ? PLACES[env].toLowerCase() : "the preview and live";
  return (
    <section className="stack">
      <h2>Variables and secrets</h2>
      <p className="muted small">
        A name that starts with VITE_, NEXT_PUBLIC_ or PUBLIC_ is visible to every visitor. Any other is a
        secret for functions and the server, and is never shown again.
      </p>
      {variables.data?.map(({ name, secret, value, isOwn, waitsForPublish }) => (
        <p key={name} className="row">
          <code>{name}</code>
          <span className="grow one-line muted">{secret ? "Secret" : value}</span>
          {isOwn && <span className="badge">{env === "live" ? "Live's own" : "The preview's own"}</span>}
          {waitsForPublish && <span className="badge warn">With the next publish</span>}
          <IconButton
            icon={Trash2}
            label={`Remove ${name}`}
            onClick={() => confirm(`Remove ${name} from ${where}?`) && remove.mutate(name)}
          />
        </p>
      ))}
      <form
        key={save.isSuccess ? save.submittedAt : 0}
        className="row wrap end"
        onSubmit={onSubmitFields(save.mutate)}
      >
        <Field label="Name" name="name" required autoComplete="off" placeholder="STRIPE_SECRET_KEY" />
        <label className="field">
          Value
          {/* A password field would join the lines of a pasted key. */}
          <textarea
            className="boxed secret"
            name="value"
            rows={1}
            required
            autoComplete="off"
            spellCheck={false}
            onKeyDown={(event) => {
              if (event.key === "Enter" && !event.shiftKey) {
                event.preventDefault();
                event.currentTarget.form?.requestSubmit();
              }
            }}
          />
        </label>
        <label className="field">
          For
          <select name="place" defaultValue={env ?? ""}>
            <option value="">Both</option>
            {Object.entries(PLACES).map(([kind, words]) => (
              <option key={kind} value={kind}>
                {words}
              </option>
            ))}
          </select>
        </label>
        <button type="submit" className="button" disabled={save.isPending}>
          Save variable
        </button>
      </form>
      <Problem error={variables.error ?? save.error ?? remove.error} />
    </section>
  );
}
