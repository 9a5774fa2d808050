import type { Notices } from "../platform/store/notices.ts";
import { Remembered } from "../platform/store/remembered.ts";
import type { PreviewAddresses } from "../preview/addresses.ts";
import type { App, AppBackend, AppEnvironment } from "../preview/app.ts";
import { projectApp } from "../preview/project-app.ts";
import { BACKEND_PATH } from "../preview/serve.ts";
import type { Project } from "../projects/projects.ts";
import type { Tree } from "../projects/tree.ts";
import type { AppApi } from "./api/app-api.ts";
import { type ApiReply, type ApiRequest, gatewayTo } from "./api/gateway.ts";
import type { Site } from "./auth/call.ts";
import type { AppDatabases } from "./environments/app-databases.ts";
import { APPS_CHANGED, type Environment, type Environments, labelOf } from "./environments/environments.ts";
import type { Functions } from "./functions/functions.ts";
import { signsInGuests } from "./hosted/auth-offer.ts";
import type { AppLogs } from "./owner/app-logs.ts";
import type { AppSettings } from "./owner/app-settings.ts";
import { visitorEnvironment } from "./owner/environment.ts";
import type { Mail } from "./owner/mail.ts";
import type { SignInProviders } from "./owner/sign-in-providers.ts";
import type { Values, Variables } from "./owner/variables.ts";
import { onceOpen } from "./realtime/socket-relay.ts";
import type { PreviewSchema } from "./schema/preview-schema.ts";

const OWN_MACHINE = /^http:\/\/(localhost|127\.0\.0\.1)(:\d+)?$/;

type Parts = {
  notices: Notices;
  addresses: PreviewAddresses;
  environments: Environments;
  databases: AppDatabases;
  schema: PreviewSchema;
  functions: Functions;
  variables: Variables;
  settings: AppSettings;
  logs: AppLogs;
  mail: Mail;
  providers: SignInProviders;
  allowPrivate: string[];
};

/** An environment's address, and for a host that is one of its others, that one's. */
export type Home = { url: string; rootOf(hostname: string): string | undefined };

/** A database that stands in for the environment's own. */
type Stage = { owner: string; api(): Promise<AppApi> };

/** A mailed link carries a session, so it leads only to the environment's own addresses, or to the reader's own machine. */
function linksFor(url: URL, home: Home): Pick<Site, "apiUrl" | "redirectTo"> {
  const root = home.rootOf(url.hostname) ?? home.url;
  const wanted = URL.parse(url.searchParams.get("redirect_to") ?? "/", root);
  const isAllowed =
    wanted && (`${wanted.origin}/` === home.rootOf(wanted.hostname) || OWN_MACHINE.test(wanted.origin));
  return { apiUrl: new URL(BACKEND_PATH, root).href, redirectTo: isAllowed ? wanted.href : root };
}

function refusalIn({ method, url }: ApiRequest, { status, body, failure }: ApiReply): string {
  return `${method} ${url.pathname} answered ${status}: ${failure ?? (typeof body === "string" ? body.slice(0, 1000) : "")}`;
}

/** What versions of apps talk to when real people use them. Asking for one starts nothing. */
export class Visitors {
  readonly #parts: Parts;
  readonly #settings: Remembered<{ values: Values; hosts: string[] }>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#settings = new Remembered(parts.notices, APPS_CHANGED);
  }

  /** Any version of the project, on the preview's backend. */
  async previewApp(project: Project, tree: Tree, stage?: Stage): Promise<App> {
    const { addresses, environments } = this.#parts;
    const home: Home = {
      url: addresses.url(project.previewName),
      rootOf(hostname) {
        const address = addresses.parse(hostname);
        return address?.name === project.previewName
          ? addresses.url(address.name, address.version)
          : undefined;
      },
    };
    const app = projectApp(project, tree);
    return {
      ...app,
      backend: await this.backend(
        project,
        await environments.recent(project.id, "preview"),
        app.tree,
        home,
        stage,
      ),
    };
  }

  /** `tree` has the functions. */
  async backend(
    project: Project,
    place: Environment,
    tree: Tree,
    home: Home,
    stage?: Stage,
  ): Promise<AppBackend> {
    const { databases, schema, functions, variables, settings, logs, mail, allowPrivate } = this.#parts;
    const { values, hosts } = await this.#settings.get(
      `${labelOf(place)} ${place.values ? "published" : "as set"}`,
      async () => ({
        values: variables.open(project.id, await variables.inForce(place)),
        hosts: (await settings.of(project.id)).hosts,
      }),
    );
    const keys = databases.keysOf(place);
    const sendMail: AppEnvironment["sendMail"] = (message) =>
      mail.sendForFunction(place, message, async () =>
        databases.served(await schema.ready(project, place.kind)).guard.take("mails", "app"),
      );
    const environment = visitorEnvironment(values, { hosts, allowPrivate, sendMail }, (entry) =>
      logs.add(place, { ...entry, message: entry.message.replaceAll(keys.secretKey, "[secret removed]") }),
    );
    if (place.connection.mode !== "embedded" && !stage) {
      return { kind: "hosted", url: place.connection.url, anonKey: place.connection.anonKey, environment };
    }
    const apiOf = stage?.api ?? (async () => databases.served(await schema.ready(project, place.kind)).api);
    const siteOf = ({ url }: ApiRequest): Site => ({
      ...linksFor(url, home),
      confirmsEmail: mail.confirmsEmail(place),
      allowsGuests: place.guests ?? signsInGuests(tree),
      ...this.#parts.providers.forSite(place, tree),
      deliver: (message) => mail.deliver(place, message),
    });

    async function serve(request: ApiRequest): Promise<ApiReply> {
      try {
        const reply = await (await apiOf()).serve(request, () => siteOf(request));
        if (reply.status >= 400 || reply.failure) {
          environment.log({
            source: "backend",
            level: reply.status >= 500 ? "error" : "warn",
            message: refusalIn(request, reply),
          });
        }
        return reply;
      } catch (error) {
        environment.log({ source: "backend", level: "error", message: (error as Error).message });
        throw error;
      }
    }

    const owner = stage?.owner ?? labelOf(place);
    const fetchAt = gatewayTo({
      serve,
      invoke: (request) => functions.fetch({ owner, isCheck: false, tree, keys, backend }, request),
    });
    const backend: AppBackend & { environment: typeof environment } = {
      kind: "proxied",
      anonKey: keys.anonKey,
      secretKey: keys.secretKey,
      environment,
      fetch: (request) => fetchAt(request),
      fetchAt,
      openSocket: (url, client) =>
        onceOpen(
          apiOf().then(({ realtime }) => realtime.connect(url, client)),
          client,
        ),
    };
    return backend;
  }
}
