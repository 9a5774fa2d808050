import { beforeEach, expect, test } from "vitest";
import { askBackend } from "../../src/preview/serve.ts";
import { clientOf, contract, KEYS, treeWith, userOf } from "../support/scratch.ts";

const scratch = await contract.backend(treeWith([]));
const { admin } = clientOf(scratch, KEYS.secretKey).auth;
const email = "ann@example.com";
beforeEach(() => scratch.reset());

async function followLastLink() {
  const [{ links }] = await scratch.mail();
  return new URL((await askBackend(scratch.app, new Request(links[0]))).headers.get("location"));
}

const fragmentOf = (url) => Object.fromEntries(new URLSearchParams(url.hash.slice(1)));

test("a mailed link resets a password, and works once", async () => {
  await userOf(scratch, email);
  const { auth } = clientOf(scratch);
  await auth.resetPasswordForEmail("nobody@example.com");
  expect(await scratch.mail()).toEqual([]);
  await auth.resetPasswordForEmail(email, { redirectTo: "http://app.localhost/reset" });
  expect(await scratch.mail()).toMatchObject([{ to: email, subject: "Reset your password" }]);
  const landing = await followLastLink();
  expect([landing.pathname, fragmentOf(landing).type]).toEqual(["/reset", "recovery"]);
  await auth.setSession(fragmentOf(landing));
  expect((await auth.updateUser({ password: "a new password" })).error).toBeNull();
  expect((await auth.signInWithPassword({ email, password: "a new password" })).error).toBeNull();
  expect(fragmentOf(await followLastLink())).toMatchObject({ error: "access_denied" });
});

test("a magic link signs a new user in, by PKCE or by its code", async () => {
  const { auth } = clientOf(scratch, KEYS.anonKey, { auth: { flowType: "pkce" } });
  await auth.signInWithOtp({ email, options: { data: { name: "Ann" } } });
  const code = (await followLastLink()).searchParams.get("code");
  expect((await auth.exchangeCodeForSession(code)).data.user).toMatchObject({
    email,
    user_metadata: { name: "Ann" },
  });

  const other = clientOf(scratch).auth;
  await other.signInWithOtp({ email: "bob@example.com" });
  const [, token] = /code (\d{6})/.exec((await scratch.mail())[0].html);
  expect(
    (await other.verifyOtp({ email: "bob@example.com", token, type: "email" })).data.session,
  ).not.toBeNull();
});

test("the secret key makes, lists, changes, bans, invites and deletes users", async () => {
  const account = { email, password: "correct horse" };
  const { id } = (await admin.createUser({ ...account, email_confirm: true })).data.user;
  await admin.updateUserById(id, { app_metadata: { role: "admin" } });
  const { auth } = clientOf(scratch);
  expect((await auth.signInWithPassword(account)).data.user.app_metadata.role).toBe("admin");
  await admin.updateUserById(id, { ban_duration: "24h" });
  expect((await auth.signInWithPassword(account)).error.code).toBe("user_banned");
  await admin.inviteUserByEmail("bob@example.com");
  expect(fragmentOf(await followLastLink()).access_token).toBeDefined();
  const change = await admin.generateLink({
    type: "email_change_new",
    email: "bob@example.com",
    newEmail: "rob@example.com",
  });
  await askBackend(scratch.app, new Request(change.data.properties.action_link));
  await admin.deleteUser(id);
  expect((await admin.listUsers()).data.users).toMatchObject([{ email: "rob@example.com" }]);
  expect((await auth.admin.listUsers()).error).not.toBeNull();
});

test("NUL in a sign-up is bad input", async () => {
  const request = { email, password: "correct horse", options: { data: { name: "a\0" } } };
  expect((await clientOf(scratch).auth.signUp(request)).error.status).toBe(400);
});
