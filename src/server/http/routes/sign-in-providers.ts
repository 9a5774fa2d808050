import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import {
  type EnvironmentKind,
  environmentQuerySchema,
  providerChangeSchema,
  providerSchema,
  type SignInName,
  type SignInProvider,
  signInNameSchema,
} from "../../../api/backend.ts";
import type { Environment } from "../../../backend/environments/environments.ts";
import { providersIn } from "../../../backend/owner/sign-in-providers.ts";
import { nextConnection } from "../../../deploys/live-data.ts";
import { homeOf } from "../../../deploys/live-site.ts";
import { type Project, treeAt } from "../../../projects/projects.ts";
import type { ApiServices } from "../api-services.ts";
import { allowEmptyBody, limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";

const tags = ["App settings"];
const path = "/v1/projects/{id}/auth/providers";
const request = { params: idParameter.extend({ name: signInNameSchema }), query: environmentQuerySchema };

export function addProviderRoutes(
  api: Api,
  {
    projects,
    databases,
    deploys,
    addresses,
  }: Pick<ApiServices, "projects" | "databases" | "deploys" | "addresses">,
): void {
  const { environments, providers, hosted } = databases;

  /** Where the provider would send people back to if it were set up now. */
  async function callbackFor(project: Project, { kind, connection: own }: Environment): Promise<string> {
    const connection = kind === "live" ? await nextConnection(project.id, databases) : own;
    const home =
      kind === "live"
        ? homeOf(await deploys.parts.sites.of(project), addresses).url
        : addresses.url(project.previewName);
    return `${connection.mode === "embedded" ? `${home}_supabase` : connection.url}/auth/v1/callback`;
  }

  async function present(project: Project, kind: EnvironmentKind, name: SignInName): Promise<SignInProvider> {
    const environment = await environments.of(project.id, kind);
    const head = await treeAt(project, await project.repository.head());
    const [stored, now] = [environment.providers[name]?.client, await callbackFor(project, environment)];
    return {
      name,
      isOn: providers.forSite(environment, head).providers?.[name] !== undefined,
      isCalled: providersIn(head).includes(name),
      clientId: stored?.clientId ?? null,
      callbackUrl: now.includes("/_supabase/") ? (stored?.callbackUrl ?? now) : now,
    };
  }

  async function store(
    environment: Environment,
    name: SignInName,
    changed: Environment["providers"],
  ): Promise<void> {
    const { projectId, connection } = environment;
    if (connection.mode === "oauth" && (changed[name]?.client || !changed[name])) {
      await hosted
        .remoteOf(projectId, connection)
        .useProvider(name, providers.clientOf({ ...environment, providers: changed }, name));
    }
    await environments.change(environment, { providers: changed });
  }

  api.openapi(
    createRoute({
      method: "get",
      path,
      tags,
      "x-access": "owner",
      summary: "List the sign-in providers, with the callback to register with each",
      request: { ...request, params: idParameter },
      responses: { 200: json(z.object({ providers: z.array(providerSchema) }), "The providers"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const all = signInNameSchema.options.map((name) =>
        present(project, context.req.valid("query").env, name),
      );
      return context.json({ providers: await Promise.all(all) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "put",
      path: `${path}/{name}`,
      tags,
      "x-access": "owner",
      summary: "Switch a provider on, with the owner's OAuth client or for the preview's stand-in",
      middleware: [allowEmptyBody, limitBody(MIB)],
      request: { ...request, body: jsonBody(providerChangeSchema, false) },
      responses: { 200: json(providerSchema, "The provider"), ...errors },
    }),
    async (context) => {
      const [{ id, name }, { env }] = [context.req.valid("param"), context.req.valid("query")];
      const project = await projects.get(id);
      const environment = await environments.of(id, env);
      // A new secret for the same client keeps the callback that was registered for it.
      const known = environment.providers[name]?.client;
      const change = context.req.valid("json");
      const callback =
        known && known.clientId === change.clientId
          ? known.callbackUrl
          : await callbackFor(project, environment);
      await store(environment, name, providers.changed(environment, name, change, callback));
      return context.json(await present(project, env, name), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${path}/{name}`,
      tags,
      request,
      "x-access": "owner",
      summary: "Forget a provider's client. Its users stay",
      responses: { 204: { description: "It is off" }, ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      const environment = await environments.of((await projects.get(id)).id, context.req.valid("query").env);
      const { [name]: _removed, ...rest } = environment.providers;
      await store(environment, name, rest);
      return context.body(null, 204);
    },
  );
}
