import { useQuery } from "@tanstack/react-query";
import { Gauge } from "lucide-react";
import type { AppLimits } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Empty, Loaded, Problem } from "../ui/states.tsx";
import { type SettingsProps, sizeInWords } from "./view.ts";

const MB = 2 ** 20;
const FIELDS: Record<keyof AppLimits, [label: string, unit: number]> = {
  rowBytes: ["Rows, in MB", MB],
  fileBytes: ["Files, in MB", MB],
  strangerBytesPerHour: ["MB that a visitor with no account may store in an hour", MB],
  visitorStatementSeconds: ["Seconds for a visitor's query", 1],
  userStatementSeconds: ["Seconds for a signed-in user's query", 1],
  wrongPasswordsPerAddress: ["Wrong passwords for one address, in 5 minutes", 1],
  wrongPasswordsPerCaller: ["Wrong passwords from one caller, in 5 minutes", 1],
  signUpsPerCaller: ["Sign-ups from one caller, in 5 minutes", 1],
  mailsPerAddress: ["Mails to one address, in a minute", 1],
  mailsPerCaller: ["Mails asked for by one caller, in 5 minutes", 1],
  mailsPerHour: ["Mails in an hour", 1],
};
const NAMES = Object.keys(FIELDS) as (keyof AppLimits)[];

function Use({ label, bytes, limit }: { label: string; bytes: number; limit: number }) {
  return (
    <label className="field">
      <span>
        {label}: {sizeInWords(bytes)} of {sizeInWords(limit)}
      </span>
      <meter value={bytes} max={limit} high={limit * 0.8} optimum={0} />
    </label>
  );
}

export function LimitsView({ projectId, env, mode }: SettingsProps) {
  const backend = api.backend(projectId, env);
  const state = useQuery({
    queryKey: ["limits", projectId, env],
    queryFn: () => backend.limits(),
    enabled: mode === "embedded",
  });
  const save = useAction((typed: Record<string, string | undefined>) => {
    const wanted = NAMES.map((name) => [name, Math.round(Number(typed[name]) * FIELDS[name][1])] as const);
    // One that is left alone goes on following the service's default.
    return backend.limits(Object.fromEntries(wanted.filter(([name, to]) => to !== state.data?.limits[name])));
  });
  if (mode !== "embedded") {
    return <Empty icon={Gauge} title="This project's limits are set at Supabase" />;
  }
  return (
    <Loaded query={state}>
      {({ limits, use, account }) => (
        <>
          <section className="stack">
            <h2>In use</h2>
            <Use label="Rows" bytes={use.rowBytes} limit={limits.rowBytes} />
            <Use label="Files" bytes={use.fileBytes} limit={limits.fileBytes} />
            {account && <Use label="All your apps" bytes={account.bytes} limit={account.limit} />}
          </section>
          <form className="stack" onSubmit={onSubmitFields(save.mutate)}>
            <h2>Limits</h2>
            <div className="limits">
              {NAMES.map((name) => (
                <Field
                  key={name}
                  label={FIELDS[name][0]}
                  name={name}
                  type="number"
                  step="any"
                  min={0}
                  required
                  defaultValue={limits[name] / FIELDS[name][1]}
                />
              ))}
            </div>
            <Problem error={save.error} />
            <div className="row">
              <button type="submit" className="button" disabled={save.isPending}>
                Save limits
              </button>
              <span className="muted small" role="status">
                {save.isSuccess && "Saved."}
              </span>
            </div>
          </form>
        </>
      )}
    </Loaded>
  );
}
