import { createHash } from "node:crypto";
import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { z } from "zod";
import {
  continueRequestSchema,
  editRequestSchema,
  runSchema,
  scaffoldRequestSchema,
} from "../../../api/runs.ts";
import type { Caller } from "../../../runs/queue/intake.ts";
import type { RunRecord } from "../../../runs/record/records.ts";
import type { ApiServices } from "../api-services.ts";
import { allowEmptyBody, limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { admissionOf } from "../person.ts";

const headers = z.object({
  "idempotency-key": z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe("A repeat with the same key gets the same run"),
});

const startsRun = {
  method: "post" as const,
  tags: ["Runs"],
  middleware: [allowEmptyBody, limitBody(24 * MIB)],
  responses: { 202: json(runSchema, "The run was accepted"), ...errors },
};

function callerOf(context: Context, body: unknown): Caller {
  const { account, member } = admissionOf(context);
  const key = context.req.header("idempotency-key");
  const requestHash = () =>
    createHash("sha256")
      .update(JSON.stringify([context.req.path, body]))
      .digest("hex");
  return {
    account,
    member,
    idempotency: key
      ? { key: `${member?.id ?? account?.id ?? "admin"}:${key}`, requestHash: requestHash() }
      : undefined,
  };
}

export function addStartRunRoutes(
  api: Api,
  {
    intake,
    runs,
    credentials,
    publicUrl,
  }: Pick<ApiServices, "intake" | "runs" | "credentials" | "publicUrl">,
): void {
  function accepted(record: RunRecord) {
    const mcp = { url: `${publicUrl}/mcp/${record.id}`, token: credentials.runToken(record.id) };
    return { ...runs.present(record), ...(record.spec.agent === "external" && { mcp }) };
  }

  api.openapi(
    createRoute({
      ...startsRun,
      path: "/v1/scaffold",
      "x-access": "account",
      summary: "Make a project from a prompt",
      request: { headers, body: jsonBody(scaffoldRequestSchema) },
    }),
    async (context) => {
      const request = context.req.valid("json");
      return context.json(accepted(await intake.scaffold(request, callerOf(context, request))), 202);
    },
  );

  api.openapi(
    createRoute({
      ...startsRun,
      path: "/v1/projects/{id}/edit",
      "x-access": "editor",
      summary: "Change a project",
      request: { params: idParameter, headers, body: jsonBody(editRequestSchema) },
    }),
    async (context) => {
      const request = context.req.valid("json");
      const record = await intake.edit(context.req.valid("param").id, request, callerOf(context, request));
      return context.json(accepted(record), 202);
    },
  );

  api.openapi(
    createRoute({
      ...startsRun,
      path: "/v1/runs/{id}/continue",
      "x-access": "editor",
      summary: "Start a new run from the draft that a failed or cancelled run left",
      request: { params: idParameter, headers, body: jsonBody(continueRequestSchema, false) },
    }),
    async (context) => {
      const request = context.req.valid("json");
      const record = await intake.continue(
        context.req.valid("param").id,
        request,
        callerOf(context, request),
      );
      return context.json(accepted(record), 202);
    },
  );

  api.openapi(
    createRoute({
      ...startsRun,
      path: "/v1/demo",
      "x-access": "account",
      summary: "Make a project by replaying a model-written recording; needs no key",
      request: { headers },
    }),
    async (context) => context.json(accepted(await intake.demo(callerOf(context, null))), 202),
  );
}
