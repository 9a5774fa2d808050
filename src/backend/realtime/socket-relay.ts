import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { ReadableStream as NodeReadableStream } from "node:stream/web";
import type { Nodes } from "../../platform/nodes/nodes.ts";
import type { SocketEnd } from "../../preview/app.ts";
import type { Frame } from "./frames.ts";

const MAX_UNREAD_FRAMES = 10_000;

type Opening = { runId: string; url: string };

/** Base64 keeps a frame on one line. */
const toLine = (frame: Frame) =>
  `${typeof frame === "string" ? "t" : "b"}${Buffer.from(frame).toString("base64")}\n`;

function fromLine(line: string): Frame {
  const bytes = Buffer.from(line.slice(1), "base64");
  return line.startsWith("t") ? bytes.toString() : bytes;
}

/** A socket end for use before the real one is there. Frames keep their order. */
export function onceOpen(opening: Promise<SocketEnd>, client: SocketEnd): SocketEnd {
  const opened = opening.catch(() => void client.close());
  return {
    send: (frame) => void opened.then((end) => end?.send(frame)),
    close: () => void opened.then((end) => end?.close()),
  };
}

/**
 * Carries a socket to the node that has a run's copy of the database: the server's frames come back as one long
 * response, and each of the client's is a call. Gives the function that opens one on a node.
 */
export function socketRelay(
  nodes: Nodes,
  connect: (opening: Opening, client: SocketEnd) => SocketEnd,
): (nodeId: string, opening: Opening, client: SocketEnd) => Promise<SocketEnd> {
  const ends = new Map<string, SocketEnd>();
  const pass = nodes.procedure("realtime: frame", async ([id, frame]: [string, Frame]) =>
    ends.get(id)?.send(frame),
  );
  const open = nodes.relay<Opening & { id: string }>(
    "realtime: socket",
    async (_request, { id, ...opening }) => {
      const frames = new ReadableStream<Uint8Array>({
        start(controller) {
          let isOpen = true;
          const send = (frame: Frame) => {
            if ((controller.desiredSize ?? 0) < -MAX_UNREAD_FRAMES) {
              ends.get(id)?.close();
            } else if (isOpen) {
              controller.enqueue(Buffer.from(toLine(frame)));
            }
          };
          const close = () => {
            ends.delete(id);
            if (isOpen) {
              isOpen = false;
              controller.close();
            }
          };
          // An empty line, so that the response's headers go out.
          controller.enqueue(Buffer.from("\n"));
          const end = connect(opening, { send, close });
          const closeQuietly = () => {
            isOpen = false;
            end.close();
          };
          if (isOpen) {
            ends.set(id, { send: (frame) => end.send(frame), close: closeQuietly });
          }
        },
        cancel: () => ends.get(id)?.close(),
      });
      return new Response(frames);
    },
  );

  return async (nodeId, opening, client) => {
    if (nodeId === nodes.ownId) {
      return connect(opening, client);
    }
    const id = randomUUID();
    const response = await open(nodeId, new Request("http://node/"), { ...opening, id });
    const input = Readable.fromWeb(response?.body as NodeReadableStream);
    const close = () => {
      input.destroy();
      client.close();
    };
    createInterface({ input })
      .on("line", (line) => line && client.send(fromLine(line)))
      .on("error", close)
      .on("close", close);
    let last: Promise<unknown> = Promise.resolve();
    return {
      close,
      send(frame) {
        last = last.then(() => pass(nodeId, [id, frame])).catch(close);
      },
    };
  };
}
