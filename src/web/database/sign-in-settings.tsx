import { useQuery } from "@tanstack/react-query";
import type { AuthChange, AuthSettings } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Loaded, Notice, Problem } from "../ui/states.tsx";
import type { SettingsProps } from "./view.ts";

const GUESTS = { "If the app's code asks for them": null, Yes: true, No: false };

type Typed = Record<string, string | undefined>;

function smtpOf({ host = "", port = "465", user = "", password = "", from = "" }: Typed) {
  const login = user ? `${encodeURIComponent(user)}:${encodeURIComponent(password)}@` : "";
  return { url: `${port === "465" ? "smtps" : "smtp"}://${login}${host}:${port}`, from };
}

function MailServer({ projectId, mode, auth: { smtp, sendsMail } }: SettingsProps & { auth: AuthSettings }) {
  const save = useAction((typed: Typed | null) =>
    api.backend(projectId, "live").auth({ smtp: typed && smtpOf(typed) }),
  );
  return (
    <section className="stack">
      <h2>Mail server</h2>
      {smtp ? (
        <Notice tone="good">
          <span className="grow">
            Mail goes out from {smtp.from}, through {smtp.host}.
          </span>
          <button
            type="button"
            className="button"
            onClick={() => confirm("Stop using this mail server?") && save.mutate(null)}
          >
            Remove
          </button>
        </Notice>
      ) : (
        <Notice tone={sendsMail && mode === "embedded" ? "accent" : "warn"}>
          {mode === "oauth"
            ? "With no mail server of its own, a Supabase project mails only the members of its organization."
            : sendsMail
              ? "Mail goes out through this service's server. Add your own to send from your address."
              : "Live can't send mail, so password resets wait in the Inbox and nobody's address is checked."}
        </Notice>
      )}
      <form key={smtp?.host} className="row wrap end" onSubmit={onSubmitFields(save.mutate)}>
        <Field label="Server" name="host" required placeholder="smtp.example.com" />
        <Field label="Port" name="port" type="number" required defaultValue={465} min={1} max={65535} />
        <Field label="User" name="user" autoComplete="off" />
        <Field label="Password" name="password" type="password" autoComplete="new-password" />
        <Field label="Sender" name="from" required placeholder="Studio <hello@example.com>" />
        <button type="submit" className="button" disabled={save.isPending}>
          {save.isPending ? "Trying it…" : "Save mail server"}
        </button>
      </form>
      <Problem error={save.error} />
    </section>
  );
}

export function SignInSettings(props: SettingsProps) {
  const { projectId, env, mode } = props;
  const backend = api.backend(projectId, env);
  const settings = useQuery({ queryKey: ["auth", projectId, env], queryFn: () => backend.auth() });
  const save = useAction((change: AuthChange) => backend.auth(change));
  return (
    <Loaded query={settings}>
      {(auth) => (
        <>
          {mode === "embedded" && (
            <section className="stack">
              <h2>Sign-in</h2>
              <label className="row">
                <input
                  type="checkbox"
                  checked={auth.confirmEmail}
                  disabled={auth.sendsMail}
                  onChange={(event) => save.mutate({ confirmEmail: event.target.checked })}
                />
                New users must confirm their email address{auth.sendsMail && ", since live can send mail"}
              </label>
              <label className="field start">
                Guests may sign in with no account
                <select
                  value={Object.entries(GUESTS).find(([, value]) => value === auth.guests)?.[0]}
                  onChange={(event) =>
                    save.mutate({ guests: GUESTS[event.target.value as keyof typeof GUESTS] })
                  }
                >
                  {Object.keys(GUESTS).map((words) => (
                    <option key={words}>{words}</option>
                  ))}
                </select>
              </label>
              <Problem error={save.error} />
            </section>
          )}
          {env === "live" && <MailServer {...props} auth={auth} />}
        </>
      )}
    </Loaded>
  );
}
