import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { buffer } from "node:stream/consumers";
import { createClient } from "@supabase/supabase-js";
import { WebSocket } from "ws";

export const NOTES = `create table public.notes (
  id bigint generated always as identity primary key,
  user_id uuid not null default auth.uid() references auth.users on delete cascade,
  body text not null
);
create index on public.notes (user_id);
alter table public.notes enable row level security;
create policy own on public.notes for all to authenticated
  using (user_id = (select auth.uid())) with check (user_id = (select auth.uid()));`;

/** `fetch` to loopback with the URL's own Host header, since Node may not resolve `*.localhost`. */
export async function fetchByHost(input, init = {}) {
  const request = new Request(input, init);
  const { port, host, pathname, search } = new URL(request.url);
  const headers = { ...Object.fromEntries(request.headers), host };
  const options = { host: "127.0.0.1", port, path: pathname + search, method: request.method, headers };
  const body = Buffer.from(await request.arrayBuffer());
  if (body.length > 0) {
    headers["content-length"] = body.length;
  }
  const [response] = await once(httpRequest(options).end(body), "response");
  const bytes = await buffer(response);
  return new Response(bytes.length > 0 ? bytes : null, {
    status: response.statusCode,
    headers: response.headers,
  });
}

class SocketByHost extends WebSocket {
  constructor(url, protocols) {
    const { host, hostname } = new URL(url);
    super(url.replace(hostname, "127.0.0.1"), protocols, { headers: { host } });
  }
}

export function visitorOf({ url, anonKey }) {
  return createClient(url, anonKey, {
    global: { fetch: fetchByHost },
    realtime: { transport: SocketByHost },
    auth: { persistSession: false, autoRefreshToken: false },
  });
}

export async function signedUp(connection, email, data = {}) {
  const client = visitorOf(connection);
  const { error } = await client.auth.signUp({ email, password: "correct horse", options: { data } });
  if (error) {
    throw error;
  }
  return client;
}

/** Subscribes, and gives the list that the channel's events are added to. */
export function listening(channel, type, filter) {
  const heard = [];
  return new Promise((resolve, reject) => {
    channel
      .on(type, filter, (event) => heard.push(event))
      .subscribe((status, error) =>
        status === "SUBSCRIBED" ? resolve(heard) : reject(error ?? new Error(status)),
      );
  });
}
