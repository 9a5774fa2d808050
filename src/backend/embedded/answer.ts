import type { Realtime } from "../realtime/realtime.ts";
import type { Instance } from "./instance.ts";
import type { WireRequest, WireResponse } from "./messages.ts";

/** Has the database for the length of `work`. It resolves once what was written is stored. */
export type Use = <Result>(work: (instance: Instance) => Promise<Result>) => Promise<Result>;

/** Does work that may write, and then tells Realtime's subscribers. */
export async function announcing<Result extends { hasChanges?: boolean }>(
  realtime: () => Realtime,
  use: Use,
  work: (instance: Instance) => Promise<Result>,
): Promise<Result> {
  const { result, news } = await use(async (instance) => {
    const result = await work(instance);
    // The write has happened, and its caller must hear so even if it can't be announced.
    return { result, news: result.hasChanges && (await realtime().collect(instance).catch(console.error)) };
  });
  if (news) {
    realtime().announce(news);
  }
  return result;
}

/** Answers one request where the database is. */
export async function answer(
  realtime: () => Realtime,
  use: Use,
  request: WireRequest,
): Promise<WireResponse> {
  const { url, method, headers, body } = request;
  if (!new URL(url).pathname.startsWith("/realtime/")) {
    return announcing(realtime, use, (instance) => instance.serve(request));
  }
  const response = await realtime().fetch(new Request(url, { method, headers, body: body as BodyInit }));
  return { status: response.status, headers: [...response.headers], body: await response.bytes() };
}
