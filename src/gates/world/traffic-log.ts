import type { FunctionSource } from "../../backend/functions/sources.ts";
import { MISFIT } from "../../backend/scratch/failed-queries.ts";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import { WEBHOOK_HEADER } from "../../backend/scratch/stripe/checkout-page.ts";
import type { WireRequest, WireResponse } from "../../browser/observations.ts";
import { CHECKOUT_PATH } from "../../browser/stand-ins.ts";
import type { Circumstances, RequestProblem, Traffic, Write } from "../../browser/world.ts";
import type { AppBackend } from "../../preview/app.ts";
import { BACKEND_PATH } from "../../preview/serve.ts";
import { Catalog } from "./catalog.ts";
import {
  addressOf,
  callOf,
  type Exchange,
  operationOf,
  replyIn,
  rowsIn,
  targetOf,
  userIdIn,
} from "./exchange.ts";
import { misfitsIn } from "./misfits.ts";
import { asksForAll, isUnbounded, NOT_A_FILTER, Reads } from "./reads.ts";
import { type FunctionFacts, judgeExchange } from "./request-rules.ts";
import { StoredRows } from "./stored-rows.ts";
import { Uploads } from "./uploads.ts";

const MAX_EXCHANGES = 50;
const MAX_LOGS = 200;
const MAX_TEXT = 50_000;

const REFUSALS = [400, 401, 403, 422];

type Events = Omit<
  Traffic,
  "problems" | "wasRefused" | "edited" | "delivered" | "notReadAgain" | "rows" | "turnedDown"
>;
type Logs = ReturnType<ScratchBackend["takeLogs"]>;
type AppFacts = {
  hasAccounts(): boolean;
  functions(): FunctionSource[];
  /** Real rows are too many to count at each step. */
  hasRealRows?: boolean;
};

const noEvents = (): Events => ({
  ...{ works: [], reads: [], writes: [], readWhole: [], sent: [] },
  ...{ signedUp: false, sentMail: false },
});

/** Stands between an app and its scratch backend, whether the browser or the app's server calls, and notes what went wrong. */
export class TrafficLog {
  readonly backend: AppBackend;
  /** Whether any request has been refused since the check began. */
  hasRefused = false;
  /** Every kind of request since the check began, as `callOf` names it, and whether one ever got to the data. */
  readonly called = new Map<string, boolean>();
  readonly #logs: Logs = [];
  readonly #scratch: ScratchBackend;
  readonly #catalog: Catalog;
  readonly #app: AppFacts;
  readonly #stored: StoredRows | undefined;
  readonly #rowLimits = new Map<string, number>();
  #reads = new Reads();
  /** The inserts and updates that succeeded. */
  #saves: Exchange[] = [];
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #uploads = new Uploads();
  readonly #insertedInto = new Set<string>();
  /** A page that shows the same refusal twice doesn't change the second time. */
  readonly #shown = new Set<string>();
  #exchanges: Exchange[] = [];
  #events = noEvents();

  constructor(scratch: ScratchBackend, app: AppFacts) {
    this.#scratch = scratch;
    this.#catalog = new Catalog(scratch);
    this.#app = app;
    this.#stored = app.hasRealRows ? undefined : new StoredRows(scratch);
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
    this.#uploads.forget();
    this.#stored?.forget();
    this.#rowLimits.clear();
    this.#reads = new Reads();
    this.#saves = [];
  }

  /** Stands in for the API's own limit, which a check has too few rows to meet. */
  limitRows({ table, rows }: { table: string; rows: number }): void {
    this.#rowLimits.set(table, rows);
  }

  noteAnswer({ url, method, body: sent }: WireRequest, { status, headers, body }: WireResponse): void {
    const { pathname } = new URL(url);
    if (method !== "GET" && !pathname.startsWith(`${BACKEND_PATH}/`)) {
      this.#events.sent.push(Buffer.from(sent?.slice(0, MAX_TEXT) ?? []).toString());
    }
    const type = new Headers(headers).get("content-type");
    const isJson = type?.includes("json");
    if (type?.includes("html") && !pathname.includes(".")) {
      this.#reads.noteLoad();
    }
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
    const logs = this.#readLogs();
    const problems = logs
      .filter(({ source, level }) => source === "backend" && level === "error")
      .map(
        ({ message }): RequestProblem => ({
          verdict: "fault",
          signature: message,
          message,
          reply: "No change is sent.",
        }),
      );
    const edited = circumstances.replaced.flatMap((value) => {
      const table = this.#reads.tableThatGave(value);
      return table ? [{ value, table }] : [];
    });
    const unexplained = new Set<Exchange>();
    for (const exchange of exchanges) {
      const key = `${operationOf(exchange)} ${exchange.code}`;
      const wasShown = circumstances.wasShown || this.#shown.has(key);
      if (wasShown) {
        this.#shown.add(key);
      }
      const facts = {
        ...circumstances,
        wasShown,
        hasAccounts: this.#app.hasAccounts(),
        catalog: this.#catalog,
        editedTables: edited.map(({ table }) => table),
        functionNamed: (name: string) => this.#functionFacts(name, logs),
      };
      const problem = await judgeExchange(exchange, facts);
      problems.push(...(problem ? [problem] : []));
      if (
        exchange.status >= 500 &&
        problem?.verdict === "warning" &&
        (exchange.userId || !facts.hasAccounts)
      ) {
        unexplained.add(exchange);
      }
    }
    problems.push(...misfitsIn(logs, problems));
    const { delivered, notReadAgain } = this.#reads;
    const rows = await Promise.all(this.#saves.splice(0).map((save) => this.#writeOf(save)));
    const turnedDown = exchanges
      .filter((call) => call.api === "functions" && (REFUSALS.includes(call.status) || unexplained.has(call)))
      .map((call) => ({
        target: targetOf(call),
        status: call.status,
        message: call.message,
        isSignedIn: !!call.userId,
      }));
    const stored = await this.#stored?.take();
    return {
      ...events,
      stored,
      edited,
      problems,
      delivered,
      notReadAgain,
      rows,
      turnedDown,
      wasRefused: exchanges.length > 0,
    };
  }

  async #writeOf({ target: table, sent }: Exchange): Promise<Write> {
    const columns = [...new Set(sent.flatMap((row) => Object.keys(row)))];
    const all = await this.#catalog.columns(table);
    return { table, columns, leftOut: all.filter(({ name }) => !columns.includes(name)) };
  }

  /** What functions and the backend have logged in this check. */
  get logs(): Logs {
    this.#readLogs();
    return this.#logs;
  }

  #functionFacts(name: string, logs: Logs): FunctionFacts {
    const source = this.#app.functions().find((one) => one.name === name);
    const code = [...(source?.files.files.values() ?? [])].join("\n");
    return {
      readsSecrets: /\benv\.get\(\s*(?!["'`]SUPABASE_)|process\.env\.(?!SUPABASE_)/.test(code),
      throwsOwnErrors: /\bthrow\b/.test(code),
      reachedOutside: logs.some(({ source: origin }) => origin === "outbound"),
      logged: logs.flatMap((entry) => (entry.source === `function:${name}` ? entry.message : [])).join("\n"),
    };
  }

  #readLogs(): Logs {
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
    const { method } = request;
    const url = new URL(request.url);
    const address = addressOf(url.pathname);
    if (!address || method === "OPTIONS") {
      const isPayment = method === "POST" && url.pathname.startsWith(CHECKOUT_PATH);
      if (isPayment) {
        await this.#stored?.watch();
      }
      const response = await this.#send(request);
      if (isPayment) {
        this.#notePayment(response);
      }
      return response;
    }
    const headers = new Headers(request.headers);
    const isEndless = address.api === "rest" && method === "GET" && isUnbounded(url, headers);
    if (isEndless && this.#rowLimits.has(address.target)) {
      url.searchParams.set("limit", String(this.#rowLimits.get(address.target)));
    }
    const prefer = headers.get("prefer") ?? "";
    const isChange = address.api === "rest" && (method === "PATCH" || method === "DELETE");
    if (isChange && !prefer.includes("count=")) {
      headers.append("prefer", "count=exact");
    }
    const isRead =
      method === "GET" ||
      method === "HEAD" ||
      /^\/storage\/v1\/object\/(list|sign)\//.test(url.pathname) ||
      (address.api === "rpc" && !(await this.#catalog.mayWrite(address.target)));
    if (!isRead && (address.api !== "auth" || address.target === "signup")) {
      await this.#stored?.watch(userIdIn(headers));
    }
    const body = request.body && Buffer.from(await request.arrayBuffer());
    const response = await this.#send(new Request(url, { method, headers, body }));
    const isJson = headers.get("content-type")?.includes("json");
    const exchange: Exchange = {
      ...address,
      method,
      sent: isJson && body ? rowsIn(body.toString()) : [],
      query: url.search,
      isUpsert: prefer.includes("resolution=merge"),
      userId: userIdIn(headers),
      wantsRows: /return=representation|count=/.test(prefer),
      status: response.status,
      ...replyIn(response.status >= 400 ? await response.clone().text() : ""),
    };
    const changedNothing =
      isChange && (response.headers.get("content-range")?.endsWith("/0") || exchange.code === "PGRST116");
    const missed = changedNothing ? await this.#missedBy(url, headers, exchange) : undefined;
    const call = callOf(exchange);
    this.called.set(call, this.called.get(call) || !MISFIT.test(exchange.code));
    this.#events.sent.push(...(isRead ? [] : [body?.subarray(0, MAX_TEXT).toString() ?? ""]));
    if (address.api !== "auth" && (isRead || address.api === "functions" || address.api === "rpc")) {
      await this.#noteRead(exchange, response, isEndless && asksForAll(url, exchange.userId));
    }
    if (missed || response.status >= 400) {
      const isForUpload = this.#uploads.isAskedFor(url, exchange);
      const replacesUpload = isForUpload && !isRead && method !== "DELETE" ? url.pathname : undefined;
      this.#note({ ...exchange, missed, isForUpload, replacesUpload });
    } else if (address.api === "auth") {
      await this.#noteAuth(exchange, response);
    } else if (isRead && address.api === "rpc") {
      this.#events.works.push(operationOf(exchange));
    } else if (!isRead && !changedNothing) {
      this.#noteWrite(exchange);
      this.#uploads.note(url, exchange);
      if (exchange.userId && (address.api === "rpc" || address.api === "functions")) {
        const isGone = !(await this.#catalog.hasAccount(exchange.userId));
        this.#events.endedAccount ||= isGone;
      }
    }
    return response;
  }

  async #noteRead(exchange: Exchange, response: Response, isWhole: boolean): Promise<void> {
    const { api, target, query } = exchange;
    const embedded = new URLSearchParams(query).get("select")?.match(/\w+(?=(!\w+)*\()/g) ?? [];
    this.#events.reads.push(targetOf(exchange), ...embedded);
    this.#reads.note(`${target} ${query} ${JSON.stringify(exchange.sent)}`, targetOf(exchange));
    // A function's reply may be a stream that never ends.
    const isData = api === "rest" || api === "rpc";
    const text = isData && response.ok ? await response.clone().text() : "";
    this.#reads.noteDelivery(text.slice(0, MAX_TEXT));
    if (api === "rest" && response.ok) {
      this.#reads.noteReply(target, text.slice(0, MAX_TEXT));
      this.#events.readWhole.push(...(isWhole && rowsIn(text).length > 1 ? [target] : []));
    }
  }

  /** The stand-in for Stripe has sent its event to the app's webhooks. */
  #notePayment({ headers }: Response): void {
    for (const { name, status, said } of rowsIn(decodeURIComponent(headers.get(WEBHOOK_HEADER) ?? ""))) {
      const call = { api: "functions", method: "POST", target: String(name), wantsRows: false } as const;
      const exchange = { ...call, sent: [], status: 500, ...replyIn(String(said)) };
      // To Stripe, any answer but a success is a failure.
      if (Number(status) < 300) {
        this.#noteWrite(exchange);
      } else {
        this.#note(exchange);
      }
    }
  }

  #noteWrite(exchange: Exchange): void {
    this.#events.works.push(operationOf(exchange));
    this.#events.writes.push(targetOf(exchange));
    this.#reads.noteWrite();
    if (exchange.api === "rest" && exchange.method !== "DELETE" && this.#saves.length < MAX_EXCHANGES) {
      this.#saves.push(exchange);
    }
    if (exchange.api === "storage") {
      // An app may try to add a file, and replace it when that is refused.
      this.#exchanges = this.#exchanges.filter(({ replacesUpload }) => !replacesUpload);
    }
    if (exchange.api === "rest" && exchange.method === "POST") {
      this.#insertedInto.add(`${exchange.userId} ${exchange.target}`);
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
    events.askedForReset ||= target === "recover";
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
      return (userId && text.includes(userId)) || this.#insertedInto.has(`${userId} ${target}`)
        ? "own row"
        : "another's row";
    }
    const [column = "", value] = filters.length === 1 ? (filters[0] ?? []) : [];
    return value === `eq.${userId}` && (await this.#catalog.isUnique(target, column))
      ? "no row of the user's"
      : undefined;
  }
}
