import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import {
  authSettingsSchema,
  logEntrySchema,
  mailMessageSchema,
  outboundSchema,
  PUBLIC_NAME,
  variableNameSchema,
  variableSchema,
  variableValueSchema,
} from "../../../api/backend.ts";
import { findSecrets } from "../../../gates/secrets.ts";
import { RequestError } from "../../../platform/errors.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";

const tags = ["App settings"];
const base = "/v1/projects/{id}";
const middleware = [limitBody(MIB)];
const request = { params: idParameter };
const variableParameters = idParameter.extend({ name: variableNameSchema });

export function addAppSettingRoutes(
  api: Api,
  { projects, databases, redact }: Pick<ApiServices, "projects" | "databases" | "redact">,
): void {
  const { variables, settings, mail, logs } = databases;
  const idOf = async ({ id }: { id: string }) => (await projects.get(id)).id;

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/env`,
      tags,
      summary: "List the app's variables, and the names of its secrets",
      request,
      responses: { 200: json(z.object({ variables: z.array(variableSchema) }), "The variables"), ...errors },
    }),
    async (context) =>
      context.json({ variables: await variables.list(await idOf(context.req.valid("param"))) }, 200),
  );

  api.openapi(
    createRoute({
      method: "put",
      path: `${base}/env/{name}`,
      tags,
      summary:
        "Set a variable. VITE_, NEXT_PUBLIC_ and PUBLIC_ names go into builds, and any other is a secret",
      middleware,
      request: { params: variableParameters, body: jsonBody(variableValueSchema) },
      responses: { 200: json(variableSchema, "The variable"), ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      const { value } = context.req.valid("json");
      const project = await projects.get(id);
      const secret = !PUBLIC_NAME.test(name);
      const [found] = secret ? [] : findSecrets(value);
      if (found) {
        const message = `This is a secret (${found.kind}), and every visitor can read ${name}. Store it as ${name.replace(PUBLIC_NAME, "")}, and use it in a function.`;
        throw new RequestError(400, "secret_in_public_variable", message);
      }
      await variables.set(project.id, name, value);
      await databases.deployIfHosted(project);
      return context.json({ name, secret, ...(!secret && { value }) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${base}/env/{name}`,
      tags,
      summary: "Remove a variable or a secret",
      request: { params: variableParameters },
      responses: { 204: { description: "It is gone" }, ...errors },
    }),
    async (context) => {
      const { id, name } = context.req.valid("param");
      const project = await projects.get(id);
      await variables.remove(project.id, name);
      await databases.deployIfHosted(project);
      return context.body(null, 204);
    },
  );

  const groups = [
    ["outbound", outboundSchema, "the hosts that the app's functions and server may reach"],
    ["auth", authSettingsSchema, "the embedded backend's sign-in settings"],
  ] as const;
  for (const [group, schema, what] of groups) {
    const path = `${base}/${group}`;
    const responses = { 200: json(schema, "The settings"), ...errors };
    const current = async (id: string) => schema.strip().parse(await settings.of(id));
    api.openapi(
      createRoute({ method: "get", path, tags, summary: `Get ${what}`, request, responses }),
      async (context) => context.json(await current(await idOf(context.req.valid("param"))), 200),
    );
    api.openapi(
      createRoute({
        method: "put",
        path,
        tags,
        summary: `Set ${what}`,
        middleware,
        request: { ...request, body: jsonBody(schema) },
        responses,
      }),
      async (context) => {
        const id = await idOf(context.req.valid("param"));
        await settings.change(id, context.req.valid("json"));
        return context.json(await current(id), 200);
      },
    );
  }

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/mail`,
      tags,
      summary: "Read the app's inbox",
      request,
      responses: { 200: json(z.object({ messages: z.array(mailMessageSchema) }), "Newest first"), ...errors },
    }),
    async (context) =>
      context.json({ messages: await mail.inbox(await idOf(context.req.valid("param"))) }, 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/logs`,
      tags,
      summary: "Read what the app's backend, functions and server logged",
      request,
      responses: { 200: json(z.object({ logs: z.array(logEntrySchema) }), "Newest first"), ...errors },
    }),
    async (context) => {
      const entries = await logs.of(await idOf(context.req.valid("param")));
      return context.json(
        { logs: entries.map((entry) => ({ ...entry, message: redact(entry.message) })) },
        200,
      );
    },
  );
}
