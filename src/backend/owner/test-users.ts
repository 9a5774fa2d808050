import { createHmac } from "node:crypto";
import type { TestSession } from "../../api/editor.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Project } from "../../projects/projects.ts";
import type { Databases } from "../databases.ts";

const NAME_KEYS = ["name", "full_name", "display_name", "first_name", "username"];

/** Signs a test user in, and makes the account first if need be. Its password follows from the project's key. */
export async function testSession(
  databases: Pick<Databases, "backendOf" | "embedded">,
  project: Project,
  name: string,
): Promise<TestSession> {
  if ((await databases.backendOf(project)).hosted) {
    throw new RequestError(
      409,
      "not_embedded",
      "No test account is made in your Supabase project. Sign in with one of its users.",
    );
  }
  const { secretKey } = databases.embedded.keysOf(project.id);
  const email = `${name.toLowerCase()}@test-user.example`;
  const password = createHmac("sha256", secretKey).update(email).digest("base64url");

  async function askAuth(path: string, json: object) {
    const { status, body } = await databases.embedded.serve(project, {
      method: "POST",
      url: `http://localhost/auth/v1/${path}`,
      headers: Object.entries({
        apikey: secretKey,
        authorization: `Bearer ${secretKey}`,
        "content-type": "application/json",
      }),
      body: Buffer.from(JSON.stringify(json)),
    });
    const reply: Record<string, unknown> = JSON.parse(Buffer.from(body).toString());
    return { isOk: status < 400, reply };
  }

  const user_metadata = Object.fromEntries(NAME_KEYS.map((key) => [key, name]));
  // Refused when the account exists, which the sign-in then shows.
  const made = await askAuth("admin/users", { email, password, email_confirm: true, user_metadata });
  const { isOk, reply } = await askAuth("token?grant_type=password", { email, password });
  if (!isOk) {
    const cause = made.isOk ? reply : made.reply;
    const message = `${name} could not be signed in: ${cause.msg ?? cause.message}. Sign up in the app instead.`;
    throw new RequestError(409, "no_test_user", message);
  }
  return { email, session: reply };
}
