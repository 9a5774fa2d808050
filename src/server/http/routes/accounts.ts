import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { z } from "zod";
import {
  type Account,
  accountRequestSchema,
  accountSchema,
  apiKeySchema,
  dayUsageSchema,
} from "../../../api/accounts.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { accountOf } from "../person.ts";

const tags = ["Accounts"];
const path = "/v1/accounts/{id}";
const request = { params: idParameter };
const answersWithAccount = { 200: json(accountSchema, "The account"), ...errors };
const gone = { 204: { description: "Gone" }, ...errors };

const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.uuid().optional(),
});
const pageSchema = z.object({ accounts: z.array(accountSchema), next: z.string().nullable() });

/** An account's key reaches these routes only with the id `me`. */
function idIn(context: Context): string {
  return accountOf(context)?.id ?? context.req.param("id") ?? "";
}

export function addAccountRoutes(
  api: Api,
  { accounts, quotas, webhooks }: Pick<ApiServices, "accounts" | "quotas" | "webhooks">,
): void {
  const withSecret = (account: Account, newUrl?: string | null) => ({
    ...account,
    ...(newUrl && { webhookSecret: webhooks.secretOf(account) }),
  });

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/accounts",
      tags,
      "x-access": "admin",
      summary: "Make an account",
      middleware: limitBody(MIB),
      request: { body: jsonBody(accountRequestSchema) },
      responses: { 201: json(accountSchema, "The account"), ...errors },
    }),
    async (context) => {
      const wanted = context.req.valid("json");
      return context.json(withSecret(await accounts.create(wanted), wanted.webhookUrl), 201);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/accounts",
      tags,
      "x-access": "admin",
      summary: "List accounts",
      request: { query: pageQuery },
      responses: { 200: json(pageSchema, "One page"), ...errors },
    }),
    async (context) => {
      const { limit, cursor } = context.req.valid("query");
      const found = await accounts.list(limit + 1, cursor);
      return context.json(
        {
          accounts: found.slice(0, limit),
          next: found.length > limit ? (found[limit - 1]?.id ?? null) : null,
        },
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path,
      tags,
      "x-access": "own_account",
      summary: "Get an account. With its own key, the id is `me`",
      request,
      responses: answersWithAccount,
    }),
    async (context) => context.json(await accounts.get(idIn(context)), 200),
  );

  api.openapi(
    createRoute({
      method: "patch",
      path,
      tags,
      "x-access": "admin",
      summary: "Change an account. `limits` replaces all of its own limits",
      middleware: limitBody(MIB),
      request: { ...request, body: jsonBody(accountRequestSchema.partial()) },
      responses: answersWithAccount,
    }),
    async (context) => {
      const change = context.req.valid("json");
      return context.json(withSecret(await accounts.update(idIn(context), change), change.webhookUrl), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path,
      tags,
      "x-access": "admin",
      summary: "Delete an account that has no projects",
      request,
      responses: gone,
    }),
    async (context) => {
      await accounts.remove(idIn(context));
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${path}/usage`,
      tags,
      "x-access": "own_account",
      summary: "Get runs and tokens by UTC day, newest first",
      request,
      responses: { 200: json(z.object({ days: z.array(dayUsageSchema) }), "Up to 366 days"), ...errors },
    }),
    async (context) =>
      context.json({ days: await quotas.usage((await accounts.get(idIn(context))).id) }, 200),
  );

  api.openapi(
    createRoute({
      method: "post",
      path: `${path}/keys`,
      tags,
      "x-access": "admin",
      summary: "Make a key, which is shown this once",
      request,
      responses: { 201: json(apiKeySchema, "The key"), ...errors },
    }),
    async (context) => context.json(await accounts.addKey(idIn(context)), 201),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${path}/keys`,
      tags,
      "x-access": "admin",
      summary: "List an account's keys",
      request,
      responses: { 200: json(z.object({ keys: z.array(apiKeySchema) }), "The keys"), ...errors },
    }),
    async (context) => context.json({ keys: await accounts.keys(idIn(context)) }, 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${path}/keys/{keyId}`,
      tags,
      "x-access": "admin",
      summary: "Revoke a key",
      request: { params: idParameter.extend({ keyId: z.string() }) },
      responses: gone,
    }),
    async (context) => {
      await accounts.revokeKey(idIn(context), context.req.valid("param").keyId);
      return context.body(null, 204);
    },
  );
}
