import { createRoute } from "@hono/zod-openapi";
import { streamSSE } from "hono/streaming";
import { z } from "zod";
import {
  answerSchema,
  isOwnersToAnswer,
  projectUsageSchema,
  runMessageSchema,
  runSchema,
} from "../../../api/runs.ts";
import { RequestError } from "../../../platform/errors.ts";
import { loadImages } from "../../../runs/record/attachments.ts";
import { discardDraft } from "../../../runs/record/drafts.ts";
import { usageOfProject } from "../../../runs/record/project-usage.ts";
import { ownerOnly } from "../access.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import {
  type Api,
  bytes,
  errors,
  idParameter,
  inertResponse,
  json,
  jsonBody,
  waitQuery,
  waitSignal,
} from "../openapi.ts";
import { admissionOf, nameOf } from "../person.ts";

const KEEP_ALIVE_MS = 15_000;

const tags = ["Runs"];
const answersWithRun = { 200: json(runSchema, "The run"), ...errors };

export function addRunRoutes(
  api: Api,
  {
    runs,
    records,
    events,
    projects,
    blobs,
  }: Pick<ApiServices, "runs" | "records" | "events" | "projects" | "blobs">,
): void {
  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}",
      tags,
      "x-access": "viewer",
      summary: "Get a run; with `wait`, as soon as it is waiting or has ended",
      request: { params: idParameter, query: waitQuery },
      responses: answersWithRun,
    }),
    async (context) => {
      const { id } = context.req.valid("param");
      const { wait } = context.req.valid("query");
      return context.json(
        await (wait ? runs.waitFor(id, waitSignal(wait, context.req.raw)) : runs.get(id)),
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/events",
      tags,
      "x-access": "viewer",
      summary: "Follow a run's events, from the start or from Last-Event-ID",
      request: {
        params: idParameter,
        headers: z.object({
          "last-event-id": z.coerce
            .number()
            .int()
            .min(0)
            .max(2 ** 31 - 1)
            .optional(),
        }),
      },
      responses: { 200: bytes("text/event-stream", "Server-sent events; closes after the last"), ...errors },
    }),
    async (context) => {
      const { id } = await records.get(context.req.valid("param").id);
      const afterId = context.req.valid("header")["last-event-id"] ?? 0;
      context.header("x-accel-buffering", "no");
      return streamSSE(context, async (stream) => {
        const left = new AbortController();
        stream.onAbort(() => left.abort());
        const keepAlive = setInterval(() => stream.write(": waiting\n\n"), KEEP_ALIVE_MS);
        try {
          for await (const event of events.follow(id, afterId, left.signal)) {
            await stream.writeSSE({
              id: String(event.eventId),
              event: event.type,
              data: JSON.stringify(event),
            });
          }
        } finally {
          clearInterval(keepAlive);
        }
      });
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/answers",
      tags,
      "x-access": "editor",
      summary: "Answer the pending question or approval",
      middleware: limitBody(MIB),
      request: { params: idParameter, body: jsonBody(answerSchema) },
      responses: answersWithRun,
    }),
    async (context) => {
      const { id } = context.req.valid("param");
      const answer = context.req.valid("json");
      if (admissionOf(context).member && !answer.skip && isOwnersToAnswer(await runs.get(id))) {
        throw ownerOnly("answer this");
      }
      return context.json(await runs.answer(id, answer, nameOf(context)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/messages",
      tags,
      "x-access": "editor",
      summary: "Tell the agent something while it works. It gets it at its next turn",
      middleware: limitBody(MIB),
      request: { params: idParameter, body: jsonBody(runMessageSchema) },
      responses: answersWithRun,
    }),
    async (context) => {
      const { id } = context.req.valid("param");
      if (admissionOf(context).member && isOwnersToAnswer({ ...(await runs.get(id)), pending: null })) {
        throw ownerOnly("steer a run that has MCP servers");
      }
      const { text } = context.req.valid("json");
      return context.json(await runs.tell(id, text, context.req.raw.signal, nameOf(context)), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "post",
      path: "/v1/runs/{id}/cancel",
      tags,
      "x-access": "editor",
      summary: "End a run and leave main unchanged",
      request: { params: idParameter },
      responses: answersWithRun,
    }),
    async (context) => context.json(await runs.cancel(context.req.valid("param").id), 200),
  );

  api.openapi(
    createRoute({
      method: "delete",
      path: "/v1/runs/{id}/draft",
      tags,
      "x-access": "editor",
      summary: "Discard the work that a failed or cancelled run left",
      request: { params: idParameter },
      responses: answersWithRun,
    }),
    async (context) => {
      const record = await records.get(context.req.valid("param").id);
      await records.checkIdle(record.projectId);
      await discardDraft(record, records);
      return context.json(await runs.get(record.id), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/runs/{id}/images/{index}",
      tags,
      "x-access": "viewer",
      summary: "Get an image that was attached to the prompt",
      request: { params: idParameter.extend({ index: z.coerce.number().int().min(0) }) },
      responses: { 200: bytes("image/*", "The image"), ...errors },
    }),
    async (context) => {
      const { id, index } = context.req.valid("param");
      const image = (await loadImages(blobs, await records.get(id)))[index];
      if (!image) {
        throw new RequestError(404, "image_not_found", `The run has no image ${index}. See its \`images\`.`);
      }
      return inertResponse(Buffer.from(image.data, "base64"), image.mediaType);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/runs",
      tags,
      "x-access": "viewer",
      summary: "List a project's runs, newest first",
      request: {
        params: idParameter,
        query: z.object({
          limit: z.coerce.number().int().min(1).max(1000).default(100),
          before: z.uuid().optional().describe("Only those older than this run"),
        }),
      },
      responses: { 200: json(z.object({ runs: z.array(runSchema) }), "The runs"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const { limit, before } = context.req.valid("query");
      return context.json({ runs: await runs.ofProject(project, limit, before) }, 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: "/v1/projects/{id}/usage",
      tags,
      "x-access": "viewer",
      summary: "The tokens and cost of all of a project's runs",
      request: { params: idParameter },
      responses: { 200: json(projectUsageSchema, "The sums"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json(await usageOfProject(project.id, records), 200);
    },
  );
}
