import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { WireRequest, WireResponse } from "../../browser/observations.ts";
import type { Circumstances, RequestProblem, Traffic } from "../../browser/world.ts";
import type { AppBackend } from "../../preview/app.ts";
import { BACKEND_PATH } from "../../preview/serve.ts";
import { Catalog } from "./catalog.ts";
import { addressOf, type Exchange, operationOf, replyIn, rowsIn, userIdIn } from "./exchange.ts";
import { judgeExchange } from "./request-rules.ts";

const MAX_EXCHANGES = 50;
const MAX_LOGS = 200;
const NOT_A_FILTER = ["select", "columns", "order", "limit", "on_conflict"];

type Events = Omit<Traffic, "problems" | "wasRefused">;
const noEvents = (): Events => ({ works: [], signedUp: false, sentMail: false });

/** Stands between an app and its scratch backend, whether the browser or the app's server calls, and notes what went wrong. */
export class TrafficLog {
  readonly backend: AppBackend;
  /** Whether any request has been refused since the check began. */
  hasRefused = false;
  readonly #logs: ReturnType<ScratchBackend["takeLogs"]> = [];
  readonly #scratch: ScratchBackend;
  readonly #catalog: Catalog;
  readonly #hasAccounts: () => boolean;
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #insertedInto = new Set<string>();
  /** A page that shows the same refusal twice doesn't change the second time. */
  readonly #shown = new Set<string>();
  #exchanges: Exchange[] = [];
  #events = noEvents();

  constructor(scratch: ScratchBackend, { hasAccounts }: { hasAccounts(): boolean }) {
    this.#scratch = scratch;
    this.#catalog = new Catalog(scratch);
    this.#hasAccounts = hasAccounts;
    const fetch = (request: Request) => {
      const reply = this.#pass(request).finally(() => this.#inFlight.delete(reply));
      this.#inFlight.add(reply);
      return reply;
    };
    this.backend = { ...scratch.app, kind: "proxied", fetch };
  }

  /** A request of the last page must not land in the next one's fresh state. */
  async forget(): Promise<void> {
    await Promise.allSettled(this.#inFlight);
    this.#readLogs();
    this.#exchanges = [];
    this.#events = noEvents();
    this.#insertedInto.clear();
  }

  noteAnswer({ url, method }: WireRequest, { status, headers, body }: WireResponse): void {
    const { pathname } = new URL(url);
    const isJson = new Headers(headers).get("content-type")?.includes("json");
    // An API may answer 404 for a record that it doesn't have, and says so in JSON.
    const isUnserved = method !== "GET" && (status === 405 || (status === 404 && !isJson));
    if (!pathname.startsWith(`${BACKEND_PATH}/`) && (status >= 500 || isUnserved)) {
      const reply = replyIn(Buffer.from(body.slice(0, 2000)).toString());
      this.#note({
        api: "server",
        method,
        target: pathname.slice(0, 300),
        sent: [],
        wantsRows: false,
        status,
        ...reply,
      });
    }
  }

  async take(circumstances: Circumstances): Promise<Traffic> {
    const [exchanges, events] = [this.#exchanges, this.#events];
    this.#exchanges = [];
    this.#events = noEvents();
    if (exchanges.some(({ api, status }) => api !== "server" && api !== "functions" && status === 503)) {
      throw new Error("The scratch backend stopped.");
    }
    // A subscription that can't work fails no request, and the page only stays as it is.
    const problems = this.#readLogs()
      .filter(({ source, level }) => source === "backend" && level === "error")
      .map(
        ({ message }): RequestProblem => ({
          verdict: "fault",
          signature: message,
          message,
          reply: "No change is sent.",
        }),
      );
    for (const exchange of exchanges) {
      const key = `${operationOf(exchange)} ${exchange.code}`;
      const wasShown = circumstances.wasShown || this.#shown.has(key);
      if (wasShown) {
        this.#shown.add(key);
      }
      const facts = { ...circumstances, wasShown, hasAccounts: this.#hasAccounts(), catalog: this.#catalog };
      const problem = await judgeExchange(exchange, facts);
      problems.push(...(problem ? [problem] : []));
    }
    return { ...events, problems, wasRefused: exchanges.length > 0 };
  }

  /** What functions and the backend have logged in this check. */
  get logs(): ReturnType<ScratchBackend["takeLogs"]> {
    this.#readLogs();
    return this.#logs;
  }

  #readLogs(): ReturnType<ScratchBackend["takeLogs"]> {
    const added = this.#scratch.takeLogs();
    this.#logs.push(...added.slice(0, MAX_LOGS - this.#logs.length));
    return added;
  }

  #note(exchange: Exchange): void {
    this.hasRefused = true;
    if (this.#exchanges.length < MAX_EXCHANGES) {
      this.#exchanges.push(exchange);
    }
  }

  #send(request: Request): Promise<Response> {
    const { app } = this.#scratch;
    return app.kind === "proxied"
      ? app.fetch(request)
      : Promise.reject(new Error("A check has no hosted backend."));
  }

  async #pass(request: Request): Promise<Response> {
    const { url, method } = request;
    const address = addressOf(new URL(url).pathname);
    if (!address || method === "OPTIONS") {
      return this.#send(request);
    }
    const headers = new Headers(request.headers);
    const prefer = headers.get("prefer") ?? "";
    const isChange = address.api === "rest" && (method === "PATCH" || method === "DELETE");
    if (isChange && !prefer.includes("count=")) {
      headers.append("prefer", "count=exact");
    }
    const body = request.body && Buffer.from(await request.arrayBuffer());
    const response = await this.#send(new Request(url, { method, headers, body }));
    const isJson = headers.get("content-type")?.includes("json");
    const exchange: Exchange = {
      ...address,
      method,
      sent: isJson && body ? rowsIn(body.toString()) : [],
      query: new URL(url).search,
      userId: userIdIn(headers),
      wantsRows: /return=representation|count=/.test(prefer),
      status: response.status,
      ...replyIn(response.status >= 400 ? await response.clone().text() : ""),
    };
    const changedNothing =
      isChange && (response.headers.get("content-range")?.endsWith("/0") || exchange.code === "PGRST116");
    const missed = changedNothing ? await this.#missedBy(new URL(url), headers, exchange) : undefined;
    if (missed || response.status >= 400) {
      this.#note({ ...exchange, missed });
    } else if (address.api === "auth") {
      await this.#noteAuth(exchange, response);
    } else if (!changedNothing && method !== "GET" && method !== "HEAD") {
      this.#noteWrite(exchange, request);
    }
    return response;
  }

  #noteWrite(exchange: Exchange, { url }: Request): void {
    if (!/\/storage\/v1\/object\/(list|sign)\//.test(url)) {
      this.#events.works.push(operationOf(exchange));
    }
    if (exchange.api === "rest" && exchange.method === "POST") {
      this.#insertedInto.add(exchange.target);
      // An app may try an update first, and insert the row when that finds none.
      this.#exchanges = this.#exchanges.filter(
        ({ target, missed }) => target !== exchange.target || missed !== "no row of the user's",
      );
    }
  }

  async #noteAuth({ target, method, sent }: Exchange, response: Response): Promise<void> {
    const [reply] = rowsIn(await response.clone().text());
    const events = this.#events;
    const isGuest = target === "signup" && !sent[0]?.email && !sent[0]?.phone;
    if (reply?.access_token || /access_token=|[?&]code=/.test(response.headers.get("location") ?? "")) {
      events.session =
        isGuest || (reply?.user as { is_anonymous?: boolean })?.is_anonymous ? "guest" : "member";
    } else if (target === "logout") {
      events.session = "none";
    } else {
      events.sentMail ||= method === "POST" && ["signup", "otp", "magiclink"].includes(target);
    }
    events.signedUp ||= target === "signup" && !isGuest;
  }

  /** Asks, as the same user, for the rows that the update or delete was aimed at. */
  async #missedBy(url: URL, sentHeaders: Headers, { target, userId }: Exchange): Promise<Exchange["missed"]> {
    const filters = [...url.searchParams].filter(([name]) => !NOT_A_FILTER.includes(name));
    const headers = [...sentHeaders].filter(([name]) => name === "authorization" || name === "apikey");
    const probe = `${url.origin}${url.pathname}?${new URLSearchParams([...filters, ["limit", "20"]])}`;
    const reply = await this.#send(new Request(probe, { headers }));
    const text = reply.ok ? await reply.text() : "";
    if (rowsIn(text).length > 0) {
      return (userId && text.includes(userId)) || this.#insertedInto.has(target)
        ? "own row"
        : "another's row";
    }
    const [column = "", value] = filters.length === 1 ? (filters[0] ?? []) : [];
    return value === `eq.${userId}` && (await this.#catalog.isUnique(target, column))
      ? "no row of the user's"
      : undefined;
  }
}
