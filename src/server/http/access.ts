// Who may call what. Each route declares its `x-access`, and nothing else decides.
import type { ServerResponse } from "node:http";
import type { Context, Hono, MiddlewareHandler } from "hono";
import { z } from "zod";
import { ROLES, type Role } from "../../api/members.ts";
import { RequestError } from "../../platform/errors.ts";
import { requestAuthor } from "../../projects/author.ts";
import { projectNotFound } from "../../projects/projects.ts";
import { runNotFound } from "../../runs/record/records.ts";
import type { ApiServices } from "./api-services.ts";
import type { Api } from "./openapi.ts";
import { type Admission, nameOf, type Person, standingIn } from "./person.ts";
import { identify, type SignInServices } from "./sign-in.ts";

export type AccessServices = SignInServices & Pick<ApiServices, "quotas" | "projects" | "records">;

/**
 * `anyone`: open, or the route checks a token of its own. `account`: whoever can own projects.
 * `own_account`: the administrator, or an account with the id `me`. A role: at least that, in the route's project.
 */
const needSchema = z.enum(["anyone", "signed_in", "account", "own_account", "admin", ...ROLES]);

type Need = z.infer<typeof needSchema>;

/** Parameters that ask for more, on whichever route they come. */
const RAISED_BY: { name: string; value: string; role: Role }[] = [
  { name: "env", value: "live", role: "owner" },
  { name: "service", value: "git-receive-pack", role: "editor" },
];

function roleNeeded({ req }: Context, declared: Role): Role {
  const raised = RAISED_BY.filter(({ name, value }) =>
    [req.param(name), ...(req.queries(name) ?? [])].includes(value),
  );
  return ROLES.findLast((role) => role === declared || raised.some((by) => by.role === role)) ?? declared;
}

export function ownerOnly(what = "do this"): RequestError {
  return new RequestError(403, "owner_only", `Only the project's owner can ${what}. Ask them.`);
}

async function admitToProject(
  context: Context,
  person: Person,
  declared: Role,
  { projects, records, accounts }: AccessServices,
): Promise<Admission> {
  const id = context.req.param("id") ?? "";
  const isRun = context.req.path.startsWith("/v1/runs/");
  const run = isRun ? await records.find(id) : undefined;
  const project = isRun ? run && { id: run.projectId, accountId: run.accountId } : await projects.find(id);
  const standing = project && standingIn(person, project);
  if (!standing) {
    // The same answer as for one that doesn't exist.
    throw isRun ? runNotFound(id) : projectNotFound(id);
  }
  const needed = roleNeeded(context, declared);
  if (ROLES.indexOf(standing.role) < ROLES.indexOf(needed)) {
    const message = "You can view this project, and not change it. Ask its owner to invite you as an editor.";
    throw needed === "owner" ? ownerOnly() : new RequestError(403, "editors_only", message);
  }
  const { member } = standing;
  const account = member ? project.accountId && (await accounts.get(project.accountId)) : person.account;
  return { person, member, account: account || undefined };
}

async function admit(
  context: Context,
  need: Exclude<Need, "anyone">,
  services: AccessServices,
): Promise<Admission> {
  const person = await identify(context, services);
  const { isAdmin, account } = person;
  if (account) {
    await services.quotas.countRequest(account);
  }
  if (isAdmin || need === "signed_in") {
    return { person, account };
  }
  if (need === "viewer" || need === "editor" || need === "owner") {
    return admitToProject(context, person, need, services);
  }
  if (account && (need === "account" || (need === "own_account" && context.req.param("id") === "me"))) {
    return { person, account };
  }
  throw account || need === "admin"
    ? new RequestError(403, "admin_only", "This route takes the administrator's token.")
    : new RequestError(
        403,
        "account_only",
        "An invitation opens one project. This route takes an account's key.",
      );
}

/** A stream or a clone may outlast the membership that let it begin. */
function cutWhenRemoved(context: Context, memberId: string, { members }: AccessServices): void {
  const response: ServerResponse = context.env.outgoing;
  const answered = new AbortController();
  response.once("close", () => answered.abort());
  if (!response.closed) {
    void members
      .untilRemoved(memberId, answered.signal)
      .catch(() => true)
      .then((isRemoved) => isRemoved && response.destroy());
  }
}

export function requireAccess(need: Exclude<Need, "anyone">, services: AccessServices): MiddlewareHandler {
  return async (context, next) => {
    const admission = await admit(context, need, services);
    context.set("admission", admission);
    if (admission.member) {
      cutWhenRemoved(context, admission.member.id, services);
    }
    await requestAuthor.run(nameOf(context), next);
  };
}

/** Puts each route's guard on `app`. A route that declares nothing stops the start, or can't be reached. */
export function guardRoutes(app: Pick<Hono, "on" | "use">, routes: Api, services: AccessServices): void {
  for (const definition of routes.openAPIRegistry.definitions) {
    if (definition.type === "route") {
      const { method, path, "x-access": declared } = definition.route;
      const need = needSchema.safeParse(declared).data;
      if (!need || (need === "anyone" && path.startsWith("/v1/"))) {
        throw new Error(`${method} ${path} must declare who may call it, in "x-access".`);
      }
      if (need !== "anyone") {
        const pattern = path.replace(/\{(\w+)\}/g, (_, name) => (name === "path" ? ":path{.+}" : `:${name}`));
        app.on(method, pattern, requireAccess(need, services));
      }
    }
  }
  app.use("/v1/*", async (context: Context, next) => {
    if (context.get("admission")) {
      return next();
    }
    await identify(context, services);
    return context.notFound();
  });
}
