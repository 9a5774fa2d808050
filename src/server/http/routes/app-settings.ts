import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import {
  appLimitsSchema,
  authChangeSchema,
  authSettingsSchema,
  type EnvironmentKind,
  environmentQuerySchema,
  environmentSchema,
  limitsAndUseSchema,
  logEntrySchema,
  mailMessageSchema,
  outboundSchema,
  PUBLIC_NAME,
  variableNameSchema,
  variableSchema,
  variableValueSchema,
} from "../../../api/backend.ts";
import { authSettingsOf, changeAuth } from "../../../backend/owner/auth-settings.ts";
import { changeLimits, limitsOf } from "../../../backend/owner/limits.ts";
import { findSecrets } from "../../../gates/secrets.ts";
import { RequestError } from "../../../platform/errors.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { isAdmin } from "../person.ts";

const tags = ["App settings"];
const base = "/v1/projects/{id}";
const middleware = [limitBody(MIB)];
const request = { params: idParameter, query: environmentQuerySchema };
const eitherOrBoth = z.object({
  env: environmentSchema.optional().describe("Default: both. Live then gets it with the next publish"),
});
const variableParameters = idParameter.extend({ name: variableNameSchema });

export function addAppSettingRoutes(
  api: Api,
  { projects, databases, redact, policy }: Pick<ApiServices, "projects" | "databases" | "redact" | "policy">,
): void {
  const { variables, settings, mail, logs, environments, hosted } = databases;
  const idOf = async ({ id }: { id: string }) => (await projects.get(id)).id;
  const environmentOf = async (parameters: { id: string }, { env }: { env: EnvironmentKind }) =>
    environments.of(await idOf(parameters), env);

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/env`,
      tags,
      "x-access": "owner",
      summary: "List the app's variables, and the names of its secrets",
      request,
      responses: { 200: json(z.object({ variables: z.array(variableSchema) }), "The variables"), ...errors },
    }),
    async (context) =>
      context.json(
        {
          variables: await variables.list(
            await environmentOf(context.req.valid("param"), context.req.valid("query")),
          ),
        },
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "put",
      path: `${base}/env/{name}`,
      tags,
      "x-access": "owner",
      summary:
        "Set a variable. VITE_, NEXT_PUBLIC_ and PUBLIC_ names go into builds, and any other is a secret",
      middleware,
      request: { params: variableParameters, query: eitherOrBoth, body: jsonBody(variableValueSchema) },
      responses: { 200: json(variableSchema, "The variable"), ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      const { value } = context.req.valid("json");
      const project = await projects.get(id);
      const secret = !PUBLIC_NAME.test(name);
      const [found] = secret ? [] : findSecrets(`${name}=${value}`);
      if (found) {
        const message = `This is a secret (${found.kind}), and every visitor can read ${name}. Store it as ${name.replace(PUBLIC_NAME, "")}, and use it in a function.`;
        throw new RequestError(400, "secret_in_public_variable", message);
      }
      await variables.set(project.id, name, value, context.req.valid("query").env);
      await hosted.settle(project);
      return context.json({ name, secret, ...(!secret && { value }) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${base}/env/{name}`,
      tags,
      "x-access": "owner",
      summary: "Remove a variable or a secret",
      request: { params: variableParameters, query: eitherOrBoth },
      responses: { 204: { description: "It is gone" }, ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      const project = await projects.get(id);
      await variables.remove(project.id, name, context.req.valid("query").env);
      await hosted.settle(project);
      return context.body(null, 204);
    },
  );

  const hosts = { 200: json(outboundSchema, "The hosts"), ...errors };
  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/outbound`,
      tags,
      "x-access": "viewer",
      summary: "Get the hosts that the app's functions and server may reach",
      request: { params: idParameter },
      responses: hosts,
    }),
    async (context) =>
      context.json({ hosts: (await settings.of(await idOf(context.req.valid("param")))).hosts }, 200),
  );
  api.openapi(
    createRoute({
      method: "put",
      path: `${base}/outbound`,
      tags,
      "x-access": "owner",
      summary: "Set those hosts, for both environments",
      middleware,
      request: { params: idParameter, body: jsonBody(outboundSchema) },
      responses: hosts,
    }),
    async (context) => {
      await settings.change(await idOf(context.req.valid("param")), context.req.valid("json"));
      environments.changed();
      return context.json(context.req.valid("json"), 200);
    },
  );

  const auth = { 200: json(authSettingsSchema, "The settings"), ...errors };
  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/auth`,
      tags,
      "x-access": "owner",
      summary: "Get the settings for sign-in and mail",
      request,
      responses: auth,
    }),
    async (context) =>
      context.json(
        authSettingsOf(await environmentOf(context.req.valid("param"), context.req.valid("query")), mail),
        200,
      ),
  );
  api.openapi(
    createRoute({
      method: "put",
      path: `${base}/auth`,
      tags,
      "x-access": "owner",
      summary: "Change those that are given",
      middleware,
      request: { ...request, body: jsonBody(authChangeSchema) },
      responses: auth,
    }),
    async (context) => {
      const environment = await environmentOf(context.req.valid("param"), context.req.valid("query"));
      return context.json(await changeAuth(environment, context.req.valid("json"), databases), 200);
    },
  );

  const limits = { 200: json(limitsAndUseSchema, "The limits, and what is used"), ...errors };
  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/limits`,
      tags,
      "x-access": "owner",
      summary: "Get the embedded backend's limits",
      request,
      responses: limits,
    }),
    async (context) =>
      context.json(
        await limitsOf(
          await environmentOf(context.req.valid("param"), context.req.valid("query")),
          policy.apps,
          databases,
        ),
        200,
      ),
  );
  api.openapi(
    createRoute({
      method: "put",
      path: `${base}/limits`,
      tags,
      "x-access": "owner",
      summary: "Change those that are given",
      middleware,
      request: { ...request, body: jsonBody(appLimitsSchema.partial()) },
      responses: limits,
    }),
    async (context) => {
      const environment = await environmentOf(context.req.valid("param"), context.req.valid("query"));
      const change = { limits: context.req.valid("json"), isOperator: isAdmin(context) };
      return context.json(await changeLimits(environment, change, policy.apps, databases), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/mail`,
      tags,
      "x-access": "editor",
      summary: "Read the app's inbox",
      request,
      responses: { 200: json(z.object({ messages: z.array(mailMessageSchema) }), "Newest first"), ...errors },
    }),
    async (context) =>
      context.json(
        {
          messages: await mail.inbox(
            await environmentOf(context.req.valid("param"), context.req.valid("query")),
          ),
        },
        200,
      ),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/logs`,
      tags,
      "x-access": "editor",
      summary: "Read what the app's backend, functions and server logged",
      request,
      responses: { 200: json(z.object({ logs: z.array(logEntrySchema) }), "Newest first"), ...errors },
    }),
    async (context) => {
      const entries = await logs.of(
        await environmentOf(context.req.valid("param"), context.req.valid("query")),
      );
      return context.json(
        { logs: entries.map((entry) => ({ ...entry, message: redact(entry.message) })) },
        200,
      );
    },
  );
}
