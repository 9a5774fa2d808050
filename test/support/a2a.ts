import { randomUUID } from "node:crypto";
import { SendMessageRequest, Task } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";

/** The official A2A client, with tasks in their JSON form. */
export async function a2aClient(url, token) {
  const fetchImpl = (address, init) =>
    fetch(address, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });
  const client = await new ClientFactory({
    transports: [new JsonRpcTransportFactory({ fetchImpl })],
  }).createFromUrl(url);
  const request = (parts, more = {}) =>
    SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts, ...more } });
  const send = async (parts, more = {}) => Task.toJSON(await client.sendMessage(request(parts, more)));
  return {
    client,
    request,
    send,
    call: (skill, data = {}) => send([{ data }], { metadata: { skill } }),
    skills: async () => (await client.getAgentCard()).skills.map(({ id }) => id),
  };
}
