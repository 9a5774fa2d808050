import { createRoute } from "@hono/zod-openapi";
import { modelChoiceSchema, modelSettingsSchema, modelTestSchema } from "../../../api/models.ts";
import { testModel } from "../../../models/test-model.ts";
import { describeTool } from "../../../runs/session/mcp-server.ts";
import type { ApiServices } from "../api-services.ts";
import { allowEmptyBody, limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, json, jsonBody } from "../openapi.ts";

const common = {
  path: "/v1/model",
  tags: ["Service"],
  responses: { 200: json(modelSettingsSchema, "The model and its providers"), ...errors },
};

export function addModelRoutes(
  api: Api,
  { models, profiles, redact }: Pick<ApiServices, "models" | "profiles" | "redact">,
): void {
  api.openapi(
    createRoute({ ...common, method: "get", "x-access": "admin", summary: "The built-in agent's model" }),
    async (context) => context.json(await models.describe(), 200),
  );

  api.openapi(
    createRoute({
      ...common,
      method: "put",
      "x-access": "admin",
      summary: "Choose the model, or enter its key. It holds from the next run",
      middleware: limitBody(MIB),
      request: { body: jsonBody(modelChoiceSchema) },
    }),
    async (context) => context.json(await models.change(context.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/model/test",
      tags: common.tags,
      "x-access": "admin",
      summary: "Have the model make one small tool call, as if this choice had been made. Nothing is stored",
      middleware: [allowEmptyBody, limitBody(MIB)],
      request: { body: jsonBody(modelChoiceSchema, false) },
      responses: { 200: json(modelTestSchema, "Whether it works, and if not, why"), ...errors },
    }),
    async (context) => {
      const { name, model } = await models.openUnsaved(context.req.valid("json"));
      const tools = (profiles.get("builder")?.tools ?? []).map(describeTool);
      const { works, message } = await testModel(model, tools, context.req.raw.signal);
      return context.json({ model: name, works, message: redact(message) }, 200);
    },
  );
}
