import { createHmac } from "node:crypto";
import type { TestSession } from "../../api/editor.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import { TEST_USER_DOMAIN, TEST_USER_MARK } from "../sql/people.ts";
import { asService, type OwnParts } from "./own-request.ts";

const NAME_KEYS = ["name", "full_name", "display_name", "first_name", "username"];

/** Signs a test user in, and makes the account first if need be. Its password follows from the project's key. */
export async function testSession(
  parts: OwnParts,
  project: Project,
  name: string,
  email = `${name.toLowerCase()}@${TEST_USER_DOMAIN}`,
): Promise<TestSession> {
  const ifHosted = "No test account is made in your Supabase project. Sign in with one of its users.";
  const { ask, secretKey } = await asService(parts, project, "preview", ifHosted);
  const password = createHmac("sha256", secretKey).update(email).digest("base64url");

  async function askAuth(path: string, json: object) {
    const { status, body } = await ask("POST", "auth", path, json);
    const reply: Record<string, unknown> = JSON.parse(String(body));
    return { isOk: status < 400, reply };
  }

  const user_metadata = Object.fromEntries(NAME_KEYS.map((key) => [key, name]));
  // Refused when the account exists, which the sign-in then shows.
  const made = await askAuth("admin/users", {
    email,
    password,
    email_confirm: true,
    user_metadata,
    app_metadata: { [TEST_USER_MARK]: true },
  });
  const { isOk, reply } = await askAuth("token?grant_type=password", { email, password });
  if (!isOk) {
    const cause = made.isOk ? reply : made.reply;
    const message = `${name} could not be signed in: ${cause.msg ?? cause.message}. Sign up in the app instead.`;
    throw new RequestError(409, "no_test_user", message);
  }
  return { email, session: reply };
}
