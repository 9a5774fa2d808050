// One site from its first publish to a domain, with sign-in, jobs and trouble.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { setSite } from "../../src/cli/mcp-site.ts";
import { newPage } from "../support/browser.ts";
import { CLIENT, startFakeSignIn } from "../support/fake-sign-in.ts";
import { repoRoot, scratchDir } from "../support/folders.ts";
import { startMailServer } from "../support/mail-server.ts";
import { getByHost, startTestService } from "../support/service.ts";
import { freePort } from "../support/shared-servers.ts";
import { kindsOf } from "../support/shop-app.ts";
import { button, expectAccessible, openStudio } from "../support/studio.ts";
import { STUDIO, STUDIO_FILES } from "../support/studio-app.ts";
import { fetchByHost, signedUp, visitorOf } from "../support/supabase-client.ts";

const [provider, mail] = [await startFakeSignIn(), await startMailServer()];
const service = await startTestService(provider.env);
const { api } = service;
const { id, previewUrl } = await service.project(STUDIO_FILES, STUDIO);
const [site, preview, live] = [api.liveSite(id), api.backend(id, "preview"), api.backend(id, "live")];
const { port } = new URL(previewUrl);
const [HOME, DOMAIN] = [`http://sunrise.localhost:${port}/`, `http://www.sunrise.example:${port}/`];
const book = (backend, email) =>
  backend.query(`insert into bookings (user_id) select id from auth.users where email = '${email}'`);

test("the checks go through the stand-in and run the job, and so does the preview", async () => {
  const [{ gates }] = await api.runs(id);
  expect(gates).toContainEqual(
    expect.objectContaining({ gate: "jobs", status: "passed", note: "Ran: remind." }),
  );
  const page = await newPage();
  expect((await page.goto(previewUrl)).headers()["x-robots-tag"]).toBe("noindex");
  await button(page, "Continue with Google").click();
  await page.getByRole("link", { name: "Ben" }).click();
  await page.getByText("Signed in as ben.oauth@test-user.example").waitFor();

  await book(preview, "ben.oauth@test-user.example");
  expect(await preview.jobs()).toMatchObject([
    { name: "remind", schedule: "0 * * * *", lastRun: null, nextRunAt: null },
  ]);
  expect(await preview.runJob("remind")).toMatchObject({ status: "succeeded" });
  expect(await preview.mail()).toMatchObject([
    { subject: "See you tomorrow", html: expect.stringContaining("Bring a mat.") },
  ]);
});

test("a publish is held until Google is set up, and its pages can then be found and shared", async () => {
  const before = (await api.site(id)).url;
  expect((await setSite(api, { project: id, name: "Sunrise" })).content[0].text).toContain(HOME);
  const held = await service.deployed(id);
  expect(kindsOf(held)).toEqual(["provider_not_set_up"]);
  provider.callback = (await live.setProvider("google", CLIENT)).callbackUrl;
  expect(provider.callback).toBe(`${HOME}_supabase/auth/v1/callback`);
  expect(await api.rollBack(id, held.id, { confirm: true })).toMatchObject({
    stableUrl: HOME,
    sharing: { title: "Sunrise Yoga", picture: "screenshot", pages: ["/", "/prices"] },
  });

  const front = await getByHost(HOME);
  for (const part of [
    "<title>Sunrise Yoga</title>",
    '<meta property="og:description" content="Classes for &quot;every&quot; body">',
    `<link rel="canonical" href="${HOME}">`,
    "<li>Hatha &lt;b&gt;&amp; flow&lt;/b&gt;</li>",
  ]) {
    expect(front.body).toContain(part);
  }
  expect([
    front.headers["x-robots-tag"],
    front.headers["set-cookie"],
    (await getByHost(before)).status,
  ]).toEqual([undefined, undefined, 200]);
  expect((await getByHost(/og:image" content="([^"]+)/.exec(front.body)[1])).headers["content-type"]).toBe(
    "image/jpeg",
  );
  expect((await getByHost(`${HOME}prices`)).body).toMatch(/<title>Prices · Sunrise Yoga<.*Ten classes cost/s);
  expect((await getByHost(`${HOME}sitemap.xml`)).body.match(/(?<=<loc>)[^<]+/g)).toEqual([
    HOME,
    `${HOME}prices`,
  ]);
  expect((await getByHost(`${HOME}robots.txt`)).body).toContain(`Sitemap: ${HOME}sitemap.xml`);
  const teacher = await getByHost(`${HOME}teachers/ida`);
  expect([teacher.status, teacher.body.includes("Sunrise Yoga"), teacher.body.includes("canonical")]).toEqual(
    [200, true, false],
  );
  expect([
    (await getByHost(`${HOME}account`)).status,
    (await getByHost(`${HOME}no/such/page`)).status,
  ]).toEqual([200, 404]);
});

test("a domain belongs to one project, is never the service's, and is followed by links", async () => {
  expect((await site.addDomain("HTTPS://WWW.Sunrise.example/")).domains).toMatchObject([
    { host: "www.sunrise.example", hasArrived: false, record: { type: "CNAME" } },
  ]);
  const other = api.liveSite((await api.importZip(await api.exportZip(id))).id);
  for (const [code, change] of [
    ["host_taken", () => other.addDomain("www.sunrise.example")],
    ["host_taken", () => other.change({ name: "sunrise" })],
    ["host_taken", () => other.change({ name: new URL(previewUrl).hostname.split(".")[0] })],
    ["invalid_request", () => other.change({ name: "sunrise--live" })],
    ["own_host", () => other.addDomain("sunrise.localhost")],
    ["invalid_domain", () => other.addDomain("127.0.0.1")],
  ]) {
    await expect(change()).rejects.toMatchObject({ code });
  }
  expect((await getByHost(`${DOMAIN}prices`)).body).toContain(
    `<link rel="canonical" href="${DOMAIN}prices">`,
  );
  expect(await api.site(id)).toMatchObject({ mainUrl: DOMAIN, domains: [{ hasArrived: true }] });
  const connection = { ...(await api.supabase(id, "live")), url: `${DOMAIN}_supabase` };
  await visitorOf(connection).auth.signInWithOtp({ email: "link@example.com" });
  const [link] = (await live.mail())[0].links;
  expect([link, (await fetchByHost(link)).headers.get("location")]).toEqual(
    Array(2).fill(expect.stringMatching(`^${DOMAIN}`)),
  );
});

test("Caddy gets a certificate for that domain, and for no other", async () => {
  const [home, https] = [scratchDir(), await freePort()];
  const options = [
    "local_certs",
    "skip_install_trust",
    "admin off",
    "default_bind 127.0.0.1",
    `https_port ${https}`,
    `http_port ${await freePort()}`,
  ];
  const env = {
    ...{ PATH: process.env.PATH, HOME: home, CADDY_OPTIONS: options.join("\n"), WILDCARD_TLS: "internal" },
    ...{
      STAGEWRIGHT_SITES: `127.0.0.1:${port}`,
      STAGEWRIGHT_PUBLIC_HOST: "build.example",
      STAGEWRIGHT_PREVIEW_HOST: "sites.example",
    },
  };
  const caddy = spawn("caddy", ["run", "--config", join(repoRoot, "Caddyfile")], { env, stdio: "ignore" });
  onTestFinished(() => void caddy.kill());
  await once(caddy, "spawn");
  const open = async (servername) => {
    const ca = readFileSync(join(home, ".local/share/caddy/pki/authorities/local/root.crt"));
    const request = get({ host: "127.0.0.1", port: https, servername, ca, headers: { host: servername } });
    return text((await once(request, "response"))[0]);
  };
  expect(await vi.waitFor(() => open("www.sunrise.example"), { timeout: 30_000 })).toContain("Sunrise Yoga");
  await expect(open("unknown.example")).rejects.toThrow(/alert/);
  const asks = `http://127.0.0.1:${port}/_stagewright/known-host?domain=${new URL(previewUrl).hostname}`;
  expect((await fetch(asks)).status).toBe(404);
});

test("a provider's person is joined to an account only by an address that both have confirmed", async () => {
  await live.setProvider("github", CLIENT);
  const callbacks = Object.fromEntries(
    (await live.providers()).map(({ name, callbackUrl }) => [name, callbackUrl]),
  );
  async function signIn(name, person) {
    Object.assign(provider, { person: { isVerified: true, ...person }, callback: callbacks[name] });
    let url = `${DOMAIN}_supabase/auth/v1/authorize?provider=${name}&redirect_to=https://elsewhere.example/`;
    for (let hop = 0; hop < 3; hop += 1) {
      url = (await fetchByHost(url)).headers.get("location");
    }
    expect(url).toMatch(new RegExp(`^${DOMAIN}`));
    const given = new URLSearchParams(new URL(url).hash.slice(1));
    return (
      given.get("error_code") ?? JSON.parse(Buffer.from(given.get("access_token").split(".")[1], "base64url"))
    );
  }
  const grace = await signIn("google", { id: 1, email: "Grace@example.com" });
  expect(grace).toMatchObject({ email: "grace@example.com", user_metadata: { full_name: "Grace Hopper" } });
  expect(await signIn("github", { id: 2, email: "grace@example.com", isVerified: false })).toBe(
    "provider_email_needs_verification",
  );
  expect(await signIn("github", { id: 2, email: "grace@example.com" })).toMatchObject({
    sub: grace.sub,
    app_metadata: { providers: ["google", "github"] },
  });
  await signedUp(await api.supabase(id, "live"), "taken@example.com");
  expect(await signIn("google", { id: 3, email: "taken@example.com" })).toBe("email_exists");

  const previews = (
    await (await fetchByHost(`${previewUrl}_supabase/auth/v1/authorize?provider=google`)).text()
  ).match(/callback\?[^"]+/)[0];
  const replayed = await fetchByHost(`${HOME}_supabase/auth/v1/${previews.replaceAll("&amp;", "&")}`);
  expect(replayed.headers.get("location")).toContain("bad_oauth_state");
});

test("live's job runs by itself and mails through the app's server, and its failures are told", async () => {
  await live.auth({ smtp: { url: mail.url, from: "Sunrise <hello@sunrise.example>" } });
  await book(live, "grace@example.com");
  await live.query("select cron.alter_job(1, '1 second')");
  await expect
    .poll(() => mail.sent)
    .toEqual([expect.stringMatching(/From: Sunrise <hello@sunrise.example>.*To: grace@example.com/s)]);
  await live.query("select cron.alter_job(1, '0 0 1 1 *', 'select 1 / 0')");
  expect(await live.runJob("remind")).toMatchObject({ status: "failed", message: "division by zero" });
  expect(await site.troubles()).toMatchObject([
    {
      kind: "job",
      summary: "The job remind failed: error 22012",
      file: expect.stringContaining("_studio.sql"),
    },
  ]);
});

test("visitors' errors are grouped at their source line, with nothing of theirs in the prompt, and visits are counted", async () => {
  for (const userAgent of ["One browser", "Another"]) {
    const page = await newPage({ userAgent });
    await page.goto(HOME);
    await page.getByRole("listitem").waitFor();
    expect(await page.getByRole("heading").count()).toBe(1);
    await page.goto(`${HOME}teachers/jane-doe`);
    await page.waitForTimeout(300);
  }
  const line =
    STUDIO_FILES["src/components/Site.tsx"].split("\n").findIndex((each) => each.includes(".bio}")) + 1;
  const thrown = async () => (await site.troubles()).filter(({ kind }) => kind === "page");
  await expect
    .poll(thrown)
    .toMatchObject([{ file: "src/components/Site.tsx", line, people: 2, page: "/teachers/:name" }]);
  expect((await thrown())[0].prompt).toMatch(/^(?!.*jane).*reading 'bio'/s);
  const { days, pages } = await site.visits();
  expect([days.at(-1).visitors, pages.map(({ page }) => page).sort()]).toEqual([2, ["/", "/teachers/:name"]]);

  const page = await openStudio(service, `/projects/${id}/site`);
  await page.getByText("2 people").waitFor();
  await expectAccessible(page, "site");
  await button(page, "Publish").click();
  await page.getByText('Classes for "every" body').waitFor();
  await expectAccessible(page, "link-preview");
  for (const [view, shown] of [
    ["Jobs", "division by zero"],
    ["Settings", "Sign-in by Google and GitHub"],
  ]) {
    await page.goto(`${service.url}/projects/${id}/database?env=live&view=${view}`);
    await page.getByText(shown).waitFor();
    await expectAccessible(page, `live-${view.toLowerCase()}`);
  }
});

test("a password closes every address of the site, and the preview's address can be renewed", async () => {
  await site.change({ password: "open sesame" });
  for (const url of [HOME, `${DOMAIN}sitemap.xml`, (await api.deploys(id))[0].url]) {
    expect(await getByHost(url)).toMatchObject({ status: 401, body: expect.not.stringContaining("Sunrise") });
  }
  const page = await newPage();
  await page.goto(`${HOME}prices`);
  for (const [password, shown] of [
    ["a wrong one", "That isn't the password."],
    ["open sesame", "Ten classes"],
  ]) {
    await page.getByLabel("This site needs a password").fill(password);
    await page.keyboard.press("Enter");
    await page.getByText(shown).waitFor();
  }
  const renewed = await api.renewPreview(id);
  expect([(await getByHost(previewUrl)).status, (await getByHost(renewed.previewUrl)).status]).toEqual([
    404, 200,
  ]);
});
