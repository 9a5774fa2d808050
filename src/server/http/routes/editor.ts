import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { z } from "zod";
import {
  buildSchema,
  changeResultSchema,
  moveRequestSchema,
  newJourneySchema,
  rolesSchema,
  searchQuerySchema,
  searchResultSchema,
  testRoleSchema,
  testSessionSchema,
  testUserSchema,
  textChangeSchema,
  textResultSchema,
  themeChangeSchema,
  typesRequestSchema,
  typesResultSchema,
  undoOfferSchema,
  undoRequestSchema,
} from "../../../api/editor.ts";
import { roleSession } from "../../../backend/owner/test-roles.ts";
import { testSession } from "../../../backend/owner/test-users.ts";
import { Turns } from "../../../platform/store/turns.ts";
import type { Project } from "../../../projects/projects.ts";
import { commitNamed, filesAt, requireHead } from "../../../projects/versions.ts";
import { moveFiles } from "../../../transfer/arrange-files.ts";
import { changeText } from "../../../transfer/change-text.ts";
import { changeTheme } from "../../../transfer/change-theme.ts";
import type { Checking } from "../../../transfer/checked-change.ts";
import { saveJourney } from "../../../transfer/save-journey.ts";
import { searchFiles } from "../../../transfer/search-files.ts";
import { undo, undoOffer } from "../../../transfer/undo.ts";
import type { ApiServices } from "../api-services.ts";
import { limitBody, MIB } from "../body-limit.ts";
import { idleProject } from "../idle-project.ts";
import { type Api, errors, idParameter, json, jsonBody } from "../openapi.ts";
import { accountOf } from "../person.ts";

type Services = Pick<
  ApiServices,
  "projects" | "records" | "previews" | "appFor" | "checker" | "commitChecks" | "databases"
>;

const MAX_FAULTS = 200;
const CHECK_MS = 480_000;

const tags = ["Editor"];
const base = "/v1/projects/{id}";
const posts = { method: "post" as const, tags, middleware: limitBody(4 * MIB) };
const answersWithCommit = { 200: json(changeResultSchema, "Committed"), ...errors };

export function addEditorRoutes(api: Api, services: Services): void {
  const { projects, previews, appFor, checker, databases } = services;
  // Checks are heavy, so no caller may have more than one of a kind under way.
  const turns = new Turns();

  async function checked<Change, Result>(
    context: Context,
    make: (project: Project, change: Change, checking: Checking) => Promise<Result>,
    change: Change,
  ): Promise<Result> {
    const project = await idleProject(services, context.req.param("id") ?? "");
    const { commitChecks } = services;
    // Not the request's signal: closing the page must not lose the change.
    const work = () =>
      make(project, change, { checker, commitChecks, signal: AbortSignal.timeout(CHECK_MS) });
    return turns.take(`check ${accountOf(context)?.id ?? project.id}`, work);
  }

  async function rolesOf(project: Project) {
    const [tree, map] = await Promise.all([filesAt(project), services.commitChecks.mapOf(project.id)]);
    return turns.take(`roles ${project.id}`, () => checker.roles(project, tree, map));
  }

  async function appAt(id: string, ref?: string, unsaved: Record<string, string> = {}) {
    const project = await projects.get(id);
    const tree = await project.repository.tree(
      await (ref ? commitNamed(project, ref) : requireHead(project)),
    );
    const changes = Object.entries(unsaved).map(([path, text]) => [project.policy.writablePath(path), text]);
    return appFor(project, changes.length > 0 ? tree.with(Object.fromEntries(changes)) : tree);
  }

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/search`,
      tags,
      "x-access": "viewer",
      summary: "Find text in head's files",
      request: { params: idParameter, query: searchQuerySchema },
      responses: { 200: json(searchResultSchema, "The first 200 lines"), ...errors },
    }),
    async (context) => {
      const { tree } = await appAt(context.req.valid("param").id);
      return context.json(
        await searchFiles(tree, context.req.valid("query").text, context.req.raw.signal),
        200,
      );
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/build`,
      tags,
      "x-access": "viewer",
      summary: "Get a commit's pages, and why it doesn't build",
      request: {
        params: idParameter,
        query: z.object({ ref: z.string().optional().describe("Default: head") }),
      },
      responses: { 200: json(buildSchema, "What building it found"), ...errors },
    }),
    async (context) => {
      const app = await appAt(context.req.valid("param").id, context.req.valid("query").ref);
      return context.json(await previews.describe(app), 200);
    },
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/types`,
      "x-access": "editor",
      summary: "Check head's types, with unsaved files laid over it. Nothing is stored",
      request: { params: idParameter, body: jsonBody(typesRequestSchema) },
      responses: { 200: json(typesResultSchema, "The type errors"), ...errors },
    }),
    async (context) => {
      const { signal } = context.req.raw;
      const app = await appAt(context.req.valid("param").id, undefined, context.req.valid("json").files);
      const faults = await turns
        .take(`types ${accountOf(context)?.id}`, async () =>
          signal.aborted ? [] : previews.checkTypes(app, signal),
        )
        .catch((error) => (signal.aborted ? [] : Promise.reject(error)));
      return context.json({ faults: faults.slice(0, MAX_FAULTS) }, 200);
    },
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/move`,
      "x-access": "editor",
      summary: "Move or rename a file or a folder, and update the imports of it",
      request: { params: idParameter, body: jsonBody(moveRequestSchema) },
      responses: answersWithCommit,
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json(await moveFiles(project, context.req.valid("json")), 200);
    },
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/undo`,
      "x-access": "editor",
      summary:
        "Take back one commit's changes to the code. Later changes stay, and the database unless `withMigrations`",
      request: { params: idParameter, body: jsonBody(undoRequestSchema) },
      responses: answersWithCommit,
    }),
    async (context) => {
      const project = await idleProject(services, context.req.valid("param").id);
      return context.json(await undo(project, context.req.valid("json"), databases), 200);
    },
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/undo`,
      tags,
      "x-access": "editor",
      summary: "Ask whether undoing a commit can take back its migrations too",
      request: { params: idParameter, query: undoRequestSchema.pick({ commit: true }) },
      responses: { 200: json(undoOfferSchema, "Its migrations"), ...errors },
    }),
    async (context) =>
      context.json(
        await undoOffer(
          await projects.get(context.req.valid("param").id),
          context.req.valid("query").commit,
          databases,
        ),
        200,
      ),
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/text`,
      "x-access": "editor",
      summary: "Change a piece of text that the app shows, with no model. It is committed if the gates pass",
      request: { params: idParameter, body: jsonBody(textChangeSchema) },
      responses: { 200: json(textResultSchema, "Checked and committed"), ...errors },
    }),
    async (context) => context.json(await checked(context, changeText, context.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/theme`,
      "x-access": "editor",
      summary:
        "Set colours, fonts and corners of the app's theme, with no model. It is committed if the gates pass",
      request: { params: idParameter, body: jsonBody(themeChangeSchema) },
      responses: { 200: json(textResultSchema, "Checked and committed"), ...errors },
    }),
    async (context) => context.json(await checked(context, changeTheme, context.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/journeys`,
      "x-access": "editor",
      summary: "Save a journey. It is committed if it replays from a fresh state",
      request: { params: idParameter, body: jsonBody(newJourneySchema) },
      responses: { 200: json(textResultSchema, "Checked and committed"), ...errors },
    }),
    async (context) => context.json(await checked(context, saveJourney, context.req.valid("json")), 200),
  );

  api.openapi(
    createRoute({
      method: "get",
      path: `${base}/test-roles`,
      tags,
      "x-access": "editor",
      summary: "List the app's roles that a test user can take. With hosted Supabase there are none",
      request: { params: idParameter },
      responses: { 200: json(rolesSchema, "Their names"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const { connection } = await databases.environments.of(project.id, "preview");
      const roles = connection.mode === "embedded" ? await rolesOf(project) : [];
      return context.json({ roles: [...new Set(roles.map(({ name }) => name))] }, 200);
    },
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/test-roles`,
      "x-access": "editor",
      summary: "Sign in a test user who holds one of the app's roles in the preview's embedded backend",
      request: { params: idParameter, body: jsonBody(testRoleSchema) },
      responses: { 200: json(testSessionSchema, "The session"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      const { role } = context.req.valid("json");
      return context.json(await roleSession(databases, project, await rolesOf(project), role), 200);
    },
  );

  api.openapi(
    createRoute({
      ...posts,
      path: `${base}/test-users`,
      "x-access": "viewer",
      summary: "Sign a test user in to the embedded backend. The account is made on first use",
      request: { params: idParameter, body: jsonBody(testUserSchema) },
      responses: { 200: json(testSessionSchema, "The session"), ...errors },
    }),
    async (context) => {
      const project = await projects.get(context.req.valid("param").id);
      return context.json(await testSession(databases, project, context.req.valid("json").name), 200);
    },
  );
}
