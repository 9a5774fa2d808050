import { effects } from "./effects.ts";
import { tracked, wrap } from "./work.ts";

/** The clock stands still meanwhile, so polling never gets this far. */
const MAX_REPEATS = 40;
const MAX_ROUNDS = 250;

/** How many times in a row each request was sent again after its own reply. */
const repeats = new Map<string, number>();
let rounds = 0;
let inFlight = 0;

export const requests = {
  /** The request that the page sends without end. */
  loop: undefined as string | undefined,
  /** Keeps back what would end the exploration early, so that it can be done last. */
  holdsBack: false,
  count: 0,
  /** The tables whose changes Realtime tells the page of, or `*` for a socket that may tell of anything. */
  listensTo: new Set<string>(),
  /** While it is set, each write waits here, so that several people's can leave together. */
  waitingWrites: undefined as (() => void)[] | undefined,
};

export function forgetRepeats(): void {
  repeats.clear();
  rounds = 0;
}

function reasonToHold(method: string, { pathname }: URL, body: unknown): typeof effects.heldBack {
  if (pathname.endsWith("/auth/v1/logout")) {
    return "signOut";
  }
  if (pathname.endsWith("/auth/v1/signup") && !/"(email|phone)":/.test(String(body))) {
    return "guest";
  }
  return method === "DELETE" && pathname.includes("/rest/v1/") ? "delete" : undefined;
}

/** A channel that names no table carries messages, which may be about any. */
function tablesJoined({ url }: WebSocket, frame: string): string[] {
  if (url.includes("/realtime/v1/") && !frame.includes('"phx_join"')) {
    return [];
  }
  const tables = [...frame.matchAll(/"table":"([^"]+)"/g)].map(([, table]) => table as string);
  return tables.length > 0 ? tables : ["*"];
}

export function watchRequests(): void {
  wrap(WebSocket.prototype, "send", (call, args, socket) => {
    for (const table of tablesJoined(socket, String(args[0]))) {
      requests.listensTo.add(table);
    }
    call(...args);
  });
  watchFetches();
  wrap(window, "fetch", (call, args) => {
    const [input, init] = args as Parameters<typeof fetch>;
    const waiting = methodOf(input, init) === "GET" ? undefined : requests.waitingWrites;
    return waiting ? new Promise<void>((go) => waiting.push(go)).then(() => call(...args)) : call(...args);
  });
}

function methodOf(...[input, init]: Parameters<typeof fetch>): string {
  return (init?.method ?? (input instanceof Request ? input.method : "GET")).toUpperCase();
}

function watchFetches(): void {
  wrap(window, "fetch", (call, args) => {
    const [input, init] = args as Parameters<typeof fetch>;
    const url = URL.parse(input instanceof Request ? input.url : String(input), location.href);
    if (!url) {
      return call(...args);
    }
    const method = methodOf(input, init);
    effects.heldBack ??= requests.holdsBack ? reasonToHold(method, url, init?.body) : undefined;
    if (effects.heldBack || requests.loop) {
      return new Promise(() => {});
    }
    const key = `${method} ${url.href} ${typeof init?.body === "string" ? init.body : ""}`;
    const generation = (repeats.get(key) ?? 0) + 1;
    rounds += inFlight === 0 ? 1 : 0;
    if (generation > MAX_REPEATS || rounds > MAX_ROUNDS) {
      requests.loop = `${method} ${url.pathname}${url.search}`;
    }
    inFlight += 1;
    requests.count += 1;
    effects.didSomething = true;
    return tracked(call(...args) as Promise<Response>).finally(() => {
      inFlight -= 1;
      repeats.set(key, Math.max(repeats.get(key) ?? 0, generation));
    });
  });
}
