import { readFileSync } from "node:fs";
import { readLimited } from "../platform/read-limited.ts";
import type { App, AppBackend } from "./app.ts";
import type { Site, SourceFault } from "./builder.ts";
import { journeyBridge } from "./journey-bridge.ts";
import { planOf } from "./plan.ts";
import { ownersVariables } from "./public-env.ts";
import { storageBridge } from "./storage-bridge.ts";
import { type BridgeSettings, studioBridge } from "./studio-bridge.ts";
import { themeBridge } from "./theme-bridge.ts";

export const BACKEND_PATH = "/_supabase";
const STACK_URL = "/_stagewright/stack";
export const RECORDER_URL = "/_stagewright/recorder.js";
const MAX_STACK_BYTES = 32_000;
const MAX_SHOWN_FAULTS = 30;
const ERROR_PAGE = readFileSync(new URL("./error-page.html", import.meta.url), "utf8");

type ServeOptions = {
  /** Not called for the backend's requests, which work even when the app doesn't build. */
  build(): Promise<{ site?: Site; faults: SourceFault[] }>;
  studioOrigins?: string[];
  /** More markup for each page. */
  head?: string;
};

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function scriptValue(value: unknown): string {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}

/** Backend settings reach the app through the page, which keeps them out of the shared bundle. */
function pageHead(app: App, studioOrigins: string[]): string {
  const { backend, template } = app;
  const env = { MODE: "production", PROD: true, DEV: false, SSR: false, BASE_URL: "/" };
  // The second name is the one that Supabase's own starters use.
  const keys = backend && {
    VITE_SUPABASE_ANON_KEY: backend.anonKey,
    VITE_SUPABASE_PUBLISHABLE_KEY: backend.anonKey,
  };
  const url = backend?.kind === "hosted" ? scriptValue(backend.url) : `location.origin + "${BACKEND_PATH}"`;
  const scripts = planOf(app).recipe
    ? []
    : [
        `globalThis.__stagewrightEnv = { ...${scriptValue({ ...ownersVariables(app), ...env, ...keys })}, VITE_SUPABASE_URL: ${url} };`,
      ];
  if (studioOrigins.length > 0) {
    const templateFiles = [...template.tree.files.keys()].filter((path) => path !== template.entry);
    const settings: BridgeSettings = { origins: studioOrigins, stackUrl: STACK_URL, templateFiles };
    scripts.push(`(${storageBridge})(${scriptValue(studioOrigins)});`);
    scripts.push(`(${themeBridge})(${scriptValue(studioOrigins)});`);
    scripts.push(`(${journeyBridge})(${scriptValue(studioOrigins)}, "${RECORDER_URL}");`);
    scripts.push(`(${studioBridge})(${scriptValue(settings)});`);
  }
  // It removes itself, because a framework that hydrates the whole document expects only its own markup.
  return scripts.length > 0 ? `<script>${scripts.join("\n")}document.currentScript.remove();</script>` : "";
}

function errorPage(faults: SourceFault[]): Response {
  const items = faults.slice(0, MAX_SHOWN_FAULTS).map(({ file, line, message }) => {
    const place = [file, line].filter(Boolean).join(":");
    return `<li><code>${escapeHtml(place)}</code>${escapeHtml(message)}</li>`;
  });
  return new Response(
    ERROR_PAGE.replace("<!--faults-->", () => items.join("\n")),
    {
      status: 422,
      headers: { "content-type": "text/html; charset=utf-8", "cache-control": "no-store" },
    },
  );
}

export async function askBackend(backend: AppBackend | undefined, request: Request): Promise<Response> {
  const url = new URL(request.url);
  if (backend?.kind !== "proxied") {
    return Response.json({ code: "no_backend", message: "This app has no database yet." }, { status: 404 });
  }
  url.pathname = url.pathname.slice(BACKEND_PATH.length);
  if (backend.fetchAt) {
    return backend.fetchAt(request, url);
  }
  const { method, headers, body, signal } = request;
  return backend.fetch(new Request(url, { method, headers, body, signal, duplex: "half" } as RequestInit));
}

async function mapStack(site: Site, request: Request): Promise<Response> {
  const stack = await readLimited(request.body, MAX_STACK_BYTES);
  if (!stack) {
    return new Response(`A stack trace may have ${MAX_STACK_BYTES} bytes at most.\n`, { status: 413 });
  }
  return new Response((await site.mapStack(stack.toString())).stack);
}

/** Answers one request to an app's origin, for a person's browser and for the gate's alike. */
export async function serveApp(
  app: App,
  request: Request,
  { build, studioOrigins = [], head = "" }: ServeOptions,
): Promise<Response> {
  const url = new URL(request.url);
  if (request.headers.has("service-worker")) {
    return new Response("A preview has no service worker, because one could show a stale version.\n", {
      status: 403,
    });
  }
  if (url.pathname.startsWith(`${BACKEND_PATH}/`)) {
    return askBackend(app.backend, request);
  }
  const isStack = url.pathname === STACK_URL && request.method === "POST";
  if (!isStack && planOf(app).kind === "fast" && request.method !== "GET" && request.method !== "HEAD") {
    return new Response("A preview answers GET and HEAD.\n", {
      status: 405,
      headers: { allow: "GET, HEAD" },
    });
  }
  const { site, faults } = await build();
  if (!site) {
    return errorPage(faults);
  }
  const response = await (isStack
    ? mapStack(site, request)
    : site.fetch(request, { app, head: pageHead(app, studioOrigins) + head }));
  response.headers.set("x-content-type-options", "nosniff");
  return request.method === "HEAD" ? new Response(null, response) : response;
}
