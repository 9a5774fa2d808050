import { createHash } from "node:crypto";
import { z } from "zod";
import type { TestSession } from "../../api/editor.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import { type AppRole, roleSql } from "../../rls/index.ts";
import { identifier, literal } from "../../rls/sql/quote.ts";
import { type AppDatabase, ask, SqlError } from "../sql/database.ts";
import { TEST_USER_DOMAIN } from "../sql/people.ts";
import type { OwnParts } from "./own-request.ts";
import { testSession } from "./test-users.ts";

const signedInSchema = z.object({ user: z.object({ id: z.guid() }) });

/** No first name gives such an address, so a viewer can't ask for this user. */
function addressOf({ name, storedIn }: AppRole): string {
  const digest = createHash("sha256").update(name).digest("hex").slice(0, 8);
  return storedIn === "address" ? name : `role-${digest}@${TEST_USER_DOMAIN}`;
}

/** Gives the reason, if the role can't be had. A membership is of the first other user's group. */
async function grant(database: AppDatabase, role: AppRole, userId: string): Promise<string | undefined> {
  const others = `select id from auth.users where id <> ${literal(userId)} order by created_at limit 1`;
  const [peer] = await ask<{ id: string }>(database, others);
  try {
    await ask(database, roleSql(role, userId, peer?.id));
  } catch (error) {
    if (error instanceof SqlError) {
      return `The database refuses it: ${error.message}`;
    }
    throw error;
  }
  const table = role.object.split(".").map(identifier).join(".");
  const lacksGroup =
    role.storedIn === "membership" &&
    (await ask(database, `select 1 as one from ${table} limit 1`)).length === 0;
  return lacksGroup
    ? "It holds within a group, and the preview has none. Make one in the app first."
    : undefined;
}

/** Signs in a test user who holds the role in the preview's embedded database. */
export async function roleSession(
  parts: OwnParts,
  project: Project,
  roles: AppRole[],
  name: string,
): Promise<TestSession> {
  // Two groups may each have a role of this name.
  const wanted = roles.filter((role) => role.name === name);
  const [first] = wanted;
  if (!first) {
    const known = [...new Set(roles.map((role) => role.name))].join(", ") || "none";
    throw new RequestError(404, "role_not_found", `The app has no role "${name}". It has: ${known}.`);
  }
  const signIn = () => testSession(parts, project, name, addressOf(first));
  const { user } = signedInSchema.parse((await signIn()).session);
  const preview = await parts.embedded.ready(project, await parts.environments.of(project.id, "preview"));
  const problems: (string | undefined)[] = [];
  for (const role of wanted) {
    problems.push(await grant(parts.databases.open(preview), role, user.id));
  }
  if (problems.every(Boolean)) {
    throw new RequestError(409, "no_test_user", `The role "${name}" could not be given. ${problems[0]}`);
  }
  // A role may be a claim of the token.
  return signIn();
}
