import type { Agent } from "undici";
import type { Exchange, ModelAccess } from "./model.ts";

let patientAgent: Agent | undefined;

/** Node's own fetch gives up after five minutes with no byte, which a slow machine needs to read a long prompt. */
async function patientFetch(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const undici = await import("undici");
  patientAgent ??= new undici.Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const options = { ...init, dispatcher: patientAgent } as Parameters<typeof undici.fetch>[1];
  return (await undici.fetch(String(input), options)) as unknown as Response;
}

/** The fetch for one request to a model. SDKs drop pings and comments, which show that the model is at work. */
export function watchedFetch({ isOwnServer }: ModelAccess, { onBytes }: Exchange): typeof fetch {
  return async (input, init) => {
    const { body, status, statusText, headers } = await (isOwnServer ? patientFetch : fetch)(input, init);
    const watcher = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        onBytes();
        controller.enqueue(chunk);
      },
    });
    return new Response(body?.pipeThrough(watcher), { status, statusText, headers: [...headers] });
  };
}
