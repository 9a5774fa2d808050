import { createRoute } from "@hono/zod-openapi";
import { RequestError } from "../../../platform/errors.ts";
import { presentedToken } from "../credentials.ts";
import { type Api, errors } from "../openapi.ts";
import { acceptInvitation, endSession, type SignInServices, startSession } from "../sign-in.ts";

const common = { path: "/v1/session", tags: ["Service"], "x-access": "signed_in" };

// Chat apps fetch a link to draw its card, which must not spend it.
const LINK_CARDS = /bot\b|preview|facebookexternalhit|whatsapp|slack|telegram|discord/i;

export function addSessionRoutes(api: Api, services: SignInServices): void {
  api.openapi(
    createRoute({
      ...common,
      method: "post",
      summary: "Trade the API token or a key for the studio's cookie",
      responses: { 204: { description: "The cookie is set" }, ...errors },
    }),
    async (context) => {
      if (!(await startSession(context, services, presentedToken(context.req.header("authorization"))))) {
        throw new RequestError(401, "unauthorized", "Send the API token as `Authorization: Bearer <token>`.");
      }
      return context.body(null, 204);
    },
  );

  api.openapi(
    createRoute({
      ...common,
      method: "delete",
      summary: "Sign this browser out of the studio",
      responses: { 204: { description: "The cookie is removed" }, ...errors },
    }),
    (context) => {
      endSession(context, services);
      return context.body(null, 204);
    },
  );

  // With a wrong token this lands on the studio's sign-in form.
  api.get("/signin", async (context) => {
    const { token, project, invitation } = context.req.query();
    context.header("cache-control", "no-store");
    if (invitation === undefined) {
      const path = project ? `/projects/${encodeURIComponent(project)}` : "/";
      return context.redirect((await startSession(context, services, token)) ? path : `${path}?link=refused`);
    }
    if (context.req.raw.method === "HEAD" || LINK_CARDS.test(context.req.header("user-agent") ?? "")) {
      return context.text("An invitation to a project in Stagewright. Open it in a browser.");
    }
    const projectId = await acceptInvitation(context, services, invitation);
    return context.redirect(projectId ? `/projects/${projectId}` : "/?link=spent");
  });
}
