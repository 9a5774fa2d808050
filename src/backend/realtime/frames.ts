import { z } from "zod";

/** A message of Phoenix's channel protocol, which Supabase Realtime speaks. */
export type Message = {
  joinRef: string | null;
  ref: string | null;
  topic: string;
  event: string;
  payload: Record<string, unknown>;
};
export type Frame = string | Uint8Array;

const PUSHED_BROADCAST = 3;
const BROADCAST = 4;
const IS_JSON = 1;

const ref = z
  .union([z.string().max(255), z.number().transform(String)])
  .nullish()
  .transform((value) => value ?? null);
const name = z.string().max(255);
const payload = z.record(z.string(), z.unknown());
/** Version 1 sends objects, and version 2 arrays. */
const textSchema = z.union([
  z.tuple([ref, ref, name, name, payload]),
  z
    .object({ join_ref: ref, ref, topic: name, event: name, payload })
    .transform((given) => [given.join_ref, given.ref, given.topic, given.event, given.payload] as const),
]);

/** A kind, five lengths and an encoding; then the five texts, and the payload. */
function decodeBroadcast(bytes: Buffer): Message {
  if (bytes[0] !== PUSHED_BROADCAST) {
    throw new Error("This is no broadcast.");
  }
  let at = 7;
  const [joinRef = "", ref = "", topic = "", event] = [...bytes.subarray(1, 6)].map((length) => {
    at += length;
    return bytes.toString("utf8", at - length, at);
  });
  const body = bytes[6] === IS_JSON ? JSON.parse(bytes.toString("utf8", at)) : bytes.subarray(at);
  return { joinRef, ref, topic, event: "broadcast", payload: { type: "broadcast", event, payload: body } };
}

/** Throws for a frame that isn't one of the protocol's. */
export function decode(frame: Frame): Message {
  if (typeof frame !== "string") {
    return decodeBroadcast(Buffer.from(frame));
  }
  const [joinRef, ref, topic, event, payload] = textSchema.parse(JSON.parse(frame));
  return { joinRef, ref, topic, event, payload };
}

/** `payload` is JSON already, because many sockets get the same one. */
export function encode(
  isVersion2: boolean,
  head: Partial<Message> & { topic: string; event: string },
  payload: string,
): string {
  const { joinRef = null, ref = null, topic, event } = head;
  return isVersion2
    ? `${JSON.stringify([joinRef, ref, topic, event]).slice(0, -1)},${payload}]`
    : `${JSON.stringify({ join_ref: joinRef, ref, topic, event }).slice(0, -1)},"payload":${payload}}`;
}

export function encodeBytes(topic: string, event: string, bytes: Uint8Array): Uint8Array {
  const names = [topic, event].map((text) => Buffer.from(text).subarray(0, 255));
  return Buffer.concat([
    Buffer.from([BROADCAST, ...names.map(({ length }) => length), 0, 0]),
    ...names,
    bytes,
  ]);
}
