import type { PreviewAddresses } from "../preview/addresses.ts";
import type { AppBackend } from "../preview/app.ts";
import { BACKEND_PATH } from "../preview/serve.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { Backend } from "./backend.ts";
import type { EmbeddedBackends } from "./embedded/embedded-backends.ts";
import { gatewayTo } from "./embedded/gateway.ts";
import type { Site, WireRequest, WireResponse } from "./embedded/messages.ts";
import type { Functions } from "./functions/functions.ts";
import type { AppLogs } from "./owner/app-logs.ts";
import type { AppSettings } from "./owner/app-settings.ts";
import { visitorEnvironment } from "./owner/environment.ts";
import type { Mail } from "./owner/mail.ts";
import type { Variables } from "./owner/variables.ts";

export type VisitorParts = {
  embedded: EmbeddedBackends;
  functions: Functions;
  variables: Variables;
  settings: AppSettings;
  logs: AppLogs;
  mail: Mail;
  allowPrivate: string[];
};

type Version = { project: Project; tree: Tree; addresses: PreviewAddresses };

/** A mailed link carries a session, so it leads only to the app's own addresses, or to the reader's own machine. */
function siteOf({ url }: WireRequest, { project, addresses }: Version): Omit<Site, "confirmsEmail"> {
  const rootOf = ({ hostname }: URL) => {
    const address = addresses.parse(hostname);
    return addresses.url(project.name, address?.name === project.name ? address.version : undefined);
  };
  const root = rootOf(new URL(url));
  const wanted = URL.parse(new URL(url).searchParams.get("redirect_to") ?? "/", root);
  const isAllowed =
    wanted &&
    (wanted.href.startsWith(rootOf(wanted)) ||
      /^http:\/\/(localhost|127\.0\.0\.1)(:\d+)?$/.test(wanted.origin));
  return { apiUrl: new URL(BACKEND_PATH, root).href, redirectTo: isAllowed ? wanted.href : root };
}

function refusalIn({ method, url }: WireRequest, { status, body, failure }: WireResponse): string {
  const said = failure ?? Buffer.from(body.subarray(0, 1000)).toString();
  return `${method} ${new URL(url).pathname} answered ${status}: ${said}`;
}

/** What one version of an app talks to when real people use it. It starts nothing. */
export async function backendForVisitors(
  backend: Backend,
  version: Version,
  parts: VisitorParts,
): Promise<AppBackend> {
  const { project, tree } = version;
  const { embedded, functions, logs, mail, allowPrivate } = parts;
  const [values, { hosts, confirmEmail }] = await Promise.all([
    parts.variables.of(project.id),
    parts.settings.of(project.id),
  ]);
  const keys = embedded.keysOf(project.id);
  const environment = visitorEnvironment(values, { hosts, allowPrivate }, (entry) =>
    logs.add(project.id, { ...entry, message: entry.message.replaceAll(keys.secretKey, "[secret removed]") }),
  );
  if (backend.hosted) {
    return { kind: "hosted", ...backend.hosted, environment };
  }

  async function serve(request: WireRequest): Promise<WireResponse> {
    const site = { ...siteOf(request, version), confirmsEmail: confirmEmail };
    const reply = await embedded.serve(project, { ...request, site }).catch((error: Error) => {
      environment.log({ source: "backend", level: "error", message: error.message });
      throw error;
    });
    for (const message of reply.mail ?? []) {
      await mail.deliver(project.id, message);
    }
    if (reply.status >= 400) {
      const level = reply.status >= 500 ? "error" : "warn";
      environment.log({ source: "backend", level, message: refusalIn(request, reply) });
    }
    return reply;
  }

  const app: AppBackend & { environment: typeof environment } = {
    kind: "proxied",
    anonKey: keys.anonKey,
    secretKey: keys.secretKey,
    environment,
    openSocket: (url, client) => embedded.openSocket(project, url, client),
    fetch: gatewayTo({
      serve,
      invoke: (request) =>
        functions.fetch({ owner: project.id, isCheck: false, tree, keys, backend: app }, request),
    }),
  };
  return app;
}
