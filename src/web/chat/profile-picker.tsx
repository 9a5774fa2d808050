import type { Preferences } from "../../api/client.ts";
import { useService } from "../service-context.ts";
import { capitalised } from "../ui/wording.ts";

const WEB_LABELS = { off: "Web: off", ask: "Web: ask", on: "Web: on" };

export function ProfilePicker({
  choice,
  onChoice,
}: {
  choice: Preferences;
  onChoice(choice: Preferences): void;
}) {
  const { profiles } = useService();
  const profile = profiles.find(({ name }) => name === choice.profile);
  const { mcpServers: servers = [] } = choice;
  const toggle = (name: string) =>
    onChoice({
      ...choice,
      mcpServers: servers.includes(name) ? servers.filter((other) => other !== name) : [...servers, name],
    });
  return (
    <>
      <select
        aria-label="Profile"
        aria-describedby="choices-explained"
        value={choice.profile}
        onChange={({ target }) =>
          onChoice({ supervised: choice.supervised, mode: choice.mode, profile: target.value })
        }
      >
        {profiles.map(({ name }) => (
          <option key={name} value={name}>
            {capitalised(name)}
          </option>
        ))}
      </select>
      {profile && profile.roles.length > 0 && (
        <select
          aria-label="First role"
          value={choice.role ?? ""}
          onChange={({ target }) => onChoice({ ...choice, role: target.value || undefined })}
        >
          <option value="">Starts as usual</option>
          {profile.roles.map(({ name }) => (
            <option key={name} value={name}>
              Starts with the {name}
            </option>
          ))}
        </select>
      )}
      {profile?.tools.includes("web_fetch") && profile.webFetch !== "off" && (
        <select
          aria-label="Fetching pages"
          value={choice.webFetch ?? profile.webFetch}
          onChange={({ target }) =>
            onChoice({ ...choice, webFetch: target.value as Preferences["webFetch"] })
          }
        >
          {Object.entries(WEB_LABELS).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
      {profile?.mcpServers.map((name) => (
        <button
          key={name}
          type="button"
          className="button round"
          title="An MCP server"
          aria-pressed={servers.includes(name)}
          onClick={() => toggle(name)}
        >
          {name}
        </button>
      ))}
    </>
  );
}
