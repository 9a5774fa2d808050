import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { locksSchema, memberRequestSchema, memberSchema } from "../../../api/members.ts";
import { RequestError } from "../../../platform/errors.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { admissionOf } from "../person.ts";
import { renewPreview } from "../renew-preview.ts";

type Services = Pick<ApiServices, "projects" | "members" | "records" | "runs" | "databases" | "publicUrl">;

const tags = ["People"];
const base = "/v1/projects/{id}";
const request = { params: idParameter };
const answersWithLocks = { 200: json(locksSchema, "The locks"), ...errors };

export function addMemberRoutes(api: Api, services: Services): void {
  const { projects, members, records, runs, publicUrl } = services;

  api.openapi(
    createRoute({
      method: "post",
      path: `${base}/members`,
      tags,
      "x-access": "owner",
      summary: "Invite someone to the project, by a link that works once",
      middleware: limitBody(MIB),
      request: { ...request, body: jsonBody(memberRequestSchema) },
      responses: { 201: json(memberSchema, "The member, with the link"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const { member, invitation } = await members.invite(project.id, context.req.valid("json"));
      return context.json({ ...member, signInUrl: `${publicUrl}/signin?invitation=${invitation}` }, 201);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/members`,
      tags,
      "x-access": "viewer",
      summary: "List the project's members",
      request,
      responses: { 200: json(z.object({ members: z.array(memberSchema) }), "Oldest first"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json({ members: await members.list(project.id) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: `${base}/members/{memberId}`,
      tags,
      "x-access": "owner",
      summary: "End a member's access and their runs. If they had joined, the preview gets a new address",
      request: { params: idParameter.extend({ memberId: z.string() }) },
      responses: { 204: { description: "They are out" }, ...errors },
    }),
    async (context) => {
      const { id, memberId } = context.req.valid("param");
      const project = await projects.get(id);
      const { status } = await members.remove(project.id, memberId);
      // A run's own token would go on working.
      for (const run of await records.unfinishedIn(project.id)) {
        if (run.spec.memberId === memberId) {
          await runs.cancel(run.id);
        }
      }
      if (status === "joined") {
        await renewPreview(project, services);
      }
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: `${base}/members/me/key`,
      tags,
      "x-access": "viewer",
      summary: "Make a member's key for git, the API and another browser. It replaces their last one",
      request,
      responses: { 201: json(z.object({ key: z.string() }), "The key, shown this once"), ...errors },
    }),
    async (context) => {
      const { member } = admissionOf(context);
      if (!member) {
        throw new RequestError(
          409,
          "not_a_member",
          "You own this project. Use the token that you signed in with.",
        );
      }
      return context.json({ key: await members.renewKey(member.id) }, 201);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/locks`,
      tags,
      "x-access": "viewer",
      summary: "List the files and folders that agents may not change",
      request,
      responses: answersWithLocks,
    }),
    async (context) =>
      context.json({ paths: (await projects.get(context.req.valid("param").id)).locks }, 200),
  );

  api.openapi(
    createRoute({
      method: "put",
      path: `${base}/locks`,
      tags,
      "x-access": "owner",
      summary: "Replace them. They hold at once, for a run that is under way too",
      middleware: limitBody(MIB),
      request: { ...request, body: jsonBody(locksSchema) },
      responses: answersWithLocks,
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json({ paths: await projects.setLocks(project, context.req.valid("json").paths) }, 200);
    },
  );
}
