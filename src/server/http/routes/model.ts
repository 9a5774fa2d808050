import { createRoute } from "@hono/zod-openapi";
import { modelChoiceSchema, modelSettingsSchema } from "../../../api/models.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, json, jsonBody } from "../openapi.ts";

const common = {
  path: "/v1/model",
  tags: ["Service"],
  responses: { 200: json(modelSettingsSchema, "The model and its providers"), ...errors },
};

export function addModelRoutes(api: Api, { models }: Pick<ApiServices, "models">): void {
  api.openapi(
    createRoute({ ...common, method: "get", summary: "The built-in agent's model" }),
    async (context) => context.json(await models.describe(), 200),
  );

  api.openapi(
    createRoute({
      ...common,
      method: "put",
      summary: "Choose the model, or enter its key. It holds from the next run",
      middleware: limitBody(MIB),
      request: { body: jsonBody(modelChoiceSchema) },
    }),
    async (context) => context.json(await models.change(context.req.valid("json")), 200),
  );
}
