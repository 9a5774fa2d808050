import { createRoute } from "@hono/zod-openapi";
import { html } from "hono/html";
import { z } from "zod";
import { type EnvironmentKind, environmentQuerySchema } from "../../../api/backend.ts";
import type { SupabaseConnection } from "../../../api/database.ts";
import {
  accessTokenSchema,
  authorizationSchema,
  connectRequestSchema,
  hostedAuthOfferSchema,
  hostedAuthSchema,
  hostedProjectSchema,
  supabaseConnectionSchema,
} from "../../../api/database.ts";
import { connect, disconnect } from "../../../backend/environments/connect.ts";
import { CALLBACK_PATH } from "../../../backend/hosted/accounts.ts";
import { suggestedAuth } from "../../../backend/hosted/auth-offer.ts";
import { connectionWarning } from "../../../backend/paste.ts";
import { notPublished } from "../../../backend/schema/preview-schema.ts";
import { nextConnection } from "../../../deploys/live-data.ts";
import { hasCode, messageOf, RequestError } from "../../../platform/errors.ts";
import { type Project, treeAt } from "../../../projects/projects.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { idleProject } from "../idle-project.ts";
import { checkMayReach } from "../may-reach.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";

type Services = Pick<
  ApiServices,
  "projects" | "records" | "databases" | "deploys" | "siteSettings" | "addresses" | "redact" | "policy"
>;

const tags = ["Supabase"];
const path = "/v1/projects/{id}/supabase";
const request = { params: idParameter, query: environmentQuerySchema };
const responses = { 200: json(supabaseConnectionSchema, "The connection"), ...errors };

function spentLinkPage(reason: string) {
  return html`<!doctype html>
    <html lang="en">
      <meta name="viewport" content="width=device-width" /><meta name="color-scheme" content="light dark" />
      <title>This link no longer works</title>
      <main style="font: 16px system-ui; margin: 35vh 2rem 0; text-align: center">
        <p>${reason}</p>
        <a href="/">Back to the studio</a>
      </main>
    </html>`;
}

export function addSupabaseRoutes(api: Api, services: Services): void {
  const { projects, databases, addresses, redact } = services;
  const { environments, hosted } = databases;

  /** Live's is the one that the next publish uses. */
  const chosenFor = async ({ id }: Project, env: EnvironmentKind) =>
    env === "live" ? nextConnection(id, databases) : (await environments.of(id, env)).connection;

  async function homeOf(project: Project, env: EnvironmentKind): Promise<string> {
    const { sites, targets } = services.deploys.parts;
    return env === "live" ? targets.local.url(await sites.of(project)) : addresses.url(project.previewName);
  }

  async function connectionOf(project: Project, env: EnvironmentKind): Promise<SupabaseConnection> {
    const connection = await chosenFor(project, env);
    const own = {
      url: new URL("_supabase", await homeOf(project, env)).href,
      ...databases.databases.keysOf(await environments.of(project.id, env)),
    };
    const { url, anonKey } = connection.mode === "embedded" ? own : connection;
    const projectRef = "projectRef" in connection ? connection.projectRef : null;
    return {
      mode: connection.mode,
      url,
      anonKey,
      projectRef,
      oauth: await databases.accounts.status(project.id),
    };
  }

  /** Live gets what is published, with its secrets as they are in force. */
  function sendFunctions(project: Project, env: EnvironmentKind): Promise<void> {
    return environments.withLock(project.id, async () => {
      const [published] = env === "live" ? await services.deploys.parts.records.promoted(project.id) : [];
      if (!published) {
        return env === "live" ? Promise.reject(notPublished()) : hosted.sendHead(project);
      }
      const live = await environments.of(project.id, env);
      await hosted.sendFunctions(
        project,
        live,
        await project.repository.tree(published.commit),
        await databases.variables.inForce(live),
      );
    });
  }

  api.openapi(
    createRoute({
      method: "get",
      path,
      tags,
      "x-access": "viewer",
      summary: "Get the project's database mode, URL and public key",
      request,
      responses,
    }),
    async (context) =>
      context.json(
        await connectionOf(await projects.get(context.req.valid("param").id), context.req.valid("query").env),
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "put",
      path,
      tags,
      "x-access": "owner",
      summary:
        "Set the mode. The preview moves at once and gets the migrations that it lacks; live moves with the next publish",
      middleware: [limitBody(MIB)],
      request: { ...request, body: jsonBody(connectRequestSchema) },
      responses,
    }),
    async (context) => {
      const project = await idleProject(services, context.req.valid("param").id);
      const wanted = context.req.valid("json");
      if (wanted.mode === "paste") {
        await checkMayReach(context, wanted.url, services);
      }
      await connect(project, context.req.valid("query").env, wanted, databases);
      const connection = await connectionOf(project, context.req.valid("query").env);
      const warning = wanted.mode === "paste" ? await connectionWarning(connection) : undefined;
      return context.json({ ...connection, warning }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path,
      tags,
      "x-access": "owner",
      summary: "Forget the Supabase account and use the embedded database",
      request,
      responses,
    }),
    async (context) => {
      const project = await idleProject(services, context.req.valid("param").id);
      await disconnect(project, context.req.valid("query").env, databases);
      return context.json(await connectionOf(project, context.req.valid("query").env), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: `${path}/oauth`,
      tags,
      "x-access": "owner",
      summary: "Begin to connect a Supabase account",
      request,
      responses: { 200: json(authorizationSchema, "Open it in a browser within 10 minutes"), ...errors },
    }),
    async (context) => {
      const { id } = await projects.get(context.req.valid("param").id);
      const { origin } = new URL(context.req.url);
      const returnTo = context.req.header("origin") === origin ? origin : "";
      return context.json({ authorizeUrl: await databases.accounts.authorizeUrl(id, returnTo) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "put",
      path: `${path}/token`,
      tags,
      "x-access": "owner",
      summary: "Connect a Supabase account by a personal access token, in place of OAuth",
      middleware: [limitBody(MIB)],
      request: { ...request, body: jsonBody(accessTokenSchema) },
      responses,
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      await databases.accounts.usePersonalToken(project.id, context.req.valid("json").token);
      return context.json(await connectionOf(project, context.req.valid("query").env), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: `${path}/functions`,
      tags,
      "x-access": "owner",
      summary:
        "Send the hosted project its functions and secrets: head's to the preview, and the published ones to live",
      request,
      responses: { 204: { description: "They are up to date" }, ...errors },
    }),
    async (context) => {
      await sendFunctions(await projects.get(context.req.valid("param").id), context.req.valid("query").env);
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${path}/auth`,
      tags,
      "x-access": "owner",
      summary: "Get the hosted project's sign-in settings, and those that this app needs",
      request,
      responses: { 200: json(hostedAuthOfferSchema, "The settings"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const { env } = context.req.valid("query");
      const current = await hosted.remoteOf(project.id, await chosenFor(project, env)).auth();
      const urls = [
        env === "live"
          ? (await services.siteSettings.of(project)).mainUrl
          : addresses.url(project.previewName),
      ];
      const head = await treeAt(project, await project.repository.head());
      return context.json({ current, suggested: suggestedAuth(current, head, urls) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "put",
      path: `${path}/auth`,
      tags,
      "x-access": "owner",
      summary: "Set the hosted project's site URL, redirect list and anonymous sign-in",
      middleware: [limitBody(MIB)],
      request: { ...request, body: jsonBody(hostedAuthSchema.partial()) },
      responses: { 200: json(hostedAuthSchema, "The settings"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const remote = hosted.remoteOf(project.id, await chosenFor(project, context.req.valid("query").env));
      return context.json(await remote.auth(context.req.valid("json")), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${path}/projects`,
      tags,
      "x-access": "owner",
      summary: "List the projects of the connected Supabase account",
      request,
      responses: {
        200: json(z.object({ projects: z.array(hostedProjectSchema) }), "The projects"),
        ...errors,
      },
    }),
    async (context) => {
      const { id } = await projects.get(context.req.valid("param").id);
      return context.json({ projects: await databases.accounts.projects(id) }, 200);
    },
  );

  // It lies outside /v1, because Supabase sends a browser here with no token. The state is the proof.
  api.openapi(
    createRoute({
      method: "get",
      path: CALLBACK_PATH,
      tags,
      "x-access": "anyone",
      summary: "Where Supabase sends the browser back",
      security: [],
      async middleware(context, next) {
        await next();
        if (hasCode(context.error, "invalid_state") && context.req.header("accept")?.includes("text/html")) {
          const page = await spentLinkPage(messageOf(context.error));
          context.res = undefined;
          context.res = new Response(page, {
            status: 400,
            headers: { "content-type": "text/html; charset=utf-8" },
          });
        }
      },
      request: { query: z.object({ state: z.string().max(200), code: z.string().max(2000).optional() }) },
      responses: { 302: { description: "To the project's Database screen" }, ...errors },
    }),
    async (context) => {
      const { state, code } = context.req.valid("query");
      const { projectId, returnTo, redeem } = await databases.accounts.claim(state);
      let outcome: Record<string, string> = { supabase_error: "Access was not granted in Supabase." };
      try {
        if (code) {
          await redeem(code);
          outcome = { supabase: "authorized" };
        }
      } catch (error) {
        if (!(error instanceof RequestError)) {
          throw error;
        }
        outcome = { supabase_error: redact(error.message) };
      }
      return context.redirect(
        `${returnTo}/projects/${projectId}/database?${new URLSearchParams(outcome)}`,
        302,
      );
    },
  );
}
