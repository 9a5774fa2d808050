import type { EditRequest, Limits, Run } from "../../api/runs.ts";
import type { RunCaps } from "../../models/models.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import type { RunSpec } from "../record/records.ts";
import type { RunServices } from "../run-services.ts";
import type { Profile } from "../tools/catalog.ts";

export type RunRequest = Omit<EditRequest, "agent"> & { agent?: Run["agent"]; continues?: string };

export type SpecServices = Pick<RunServices, "capabilities" | "profiles" | "models" | "policy" | "redact">;

function limitsFor(
  kind: Run["kind"],
  asked: Partial<Limits>,
  caps: Policy["caps"],
  ofModel?: RunCaps,
): Limits {
  const ofPolicy = { ...caps[kind], answerSeconds: caps.answerSeconds };
  const most = { ...ofPolicy, ...ofModel?.[kind] };
  for (const name of Object.keys(most) as (keyof typeof most)[]) {
    if ((asked[name] ?? 0) > most[name]) {
      const [whose, where] =
        most[name] === ofPolicy[name]
          ? ["policy's", "caps.json"]
          : ["model's", "the studio's model settings"];
      const message = `limits.${name} may only lower the ${whose} ${most[name]}. Lower it, or raise the cap in ${where}.`;
      throw new RequestError(400, "limit_too_high", message);
    }
  }
  return { ...most, ...asked };
}

function checkServers(names: string[], profile: Profile, { capabilities }: SpecServices): void {
  if (names.length > 0 && profile.mcpServers === "off") {
    throw new RequestError(
      400,
      "mcp_servers_not_allowed",
      "This profile takes no MCP servers. Use studio or team.",
    );
  }
  const known = capabilities.servers.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    const fix =
      known.length > 0 ? `Use one of: ${known.join(", ")}` : "Add it to the file in STAGEWRIGHT_MCP_CONFIG";
    throw new RequestError(400, "unknown_mcp_server", `There is no MCP server "${unknown}". ${fix}.`);
  }
}

/** Fills in the defaults, and refuses a request that this service can't run. */
export async function runSpec(
  kind: Run["kind"],
  request: RunRequest,
  services: SpecServices,
): Promise<Omit<RunSpec, "author" | "memberId">> {
  const { agent = "builtin", profile = "builder", mode = "build", supervised = false } = request;
  const rules = services.profiles.get(profile);
  if (!rules) {
    const known = [...services.profiles.keys()].join(", ");
    throw new RequestError(400, "unknown_profile", `There is no profile "${profile}". Use one of: ${known}.`);
  }
  if (request.role !== undefined && !rules.roles.has(request.role)) {
    const fix = rules.firstRole
      ? `Use one of: ${[...rules.roles.keys()].join(", ")}`
      : "Only a team has roles";
    throw new RequestError(
      400,
      "unknown_role",
      `The profile "${profile}" has no role "${request.role}". ${fix}.`,
    );
  }
  const { mcpServers = [] } = request;
  checkServers(mcpServers, rules, services);
  const chosen = agent === "builtin" ? await services.models.choose(request.model) : undefined;
  const limits = limitsFor(kind, request.limits ?? {}, services.policy.caps, chosen?.caps);
  return {
    kind,
    prompt: services.redact(request.prompt),
    images: (request.images ?? []).map(({ mediaType }) => ({ mediaType })),
    agent,
    profile,
    model: chosen?.model ?? request.model ?? null,
    isModelNamed: request.model !== undefined,
    mode,
    supervised,
    reviewMigrations: request.reviewMigrations ?? false,
    limits,
    mcpServers,
    firstRole: request.role ?? rules.firstRole?.[mode] ?? null,
    webFetch: rules.webFetch === "off" ? "off" : (request.webFetch ?? rules.webFetch),
    continues: request.continues ?? null,
  };
}
