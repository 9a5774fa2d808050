// Realtime in a check. The browser's process can only ask the service, so it polls for the backend's frames.
import { randomUUID } from "node:crypto";
import type { AppBackend, SocketEnd } from "../preview/app.ts";

type Frame = string | Uint8Array;

/** A message with neither `url` nor `frame` closes the socket. */
export type SocketMessage = { id: string; url?: string; frame?: Frame };

export type Sockets = {
  toSocket(message: SocketMessage): Promise<void>;
  /** Waits for frames. It gives none once the socket is closed. */
  fromSocket(id: string): Promise<Frame[]>;
};

type Open = { server?: SocketEnd; frames: Frame[]; wake?(): void };

/** The service's half. */
export function socketsTo(backend: AppBackend | undefined): Sockets & { close(): void } {
  const open = new Map<string, Open>();

  function connect(id: string, url: string): void {
    const socket: Open = { frames: [] };
    const client: SocketEnd = {
      send(frame) {
        socket.frames.push(frame);
        socket.wake?.();
      },
      close() {
        open.delete(id);
        socket.wake?.();
      },
    };
    if (backend?.kind === "proxied" && backend.openSocket) {
      open.set(id, socket);
      socket.server = backend.openSocket(url, client);
    }
  }

  return {
    async toSocket({ id, url, frame }) {
      if (url !== undefined) {
        connect(id, url);
      } else if (frame === undefined) {
        open.get(id)?.server?.close();
      } else {
        open.get(id)?.server?.send(frame);
      }
    },
    async fromSocket(id) {
      const socket = open.get(id);
      if (socket?.frames.length === 0) {
        await new Promise<void>((wake) => Object.assign(socket, { wake }));
      }
      return socket?.frames.splice(0) ?? [];
    },
    close() {
      for (const { server } of open.values()) {
        server?.close();
      }
    },
  };
}

/** The browser's half. */
export function openSocketThrough(sockets: Sockets, url: string, client: SocketEnd): SocketEnd {
  const id = randomUUID();
  const tell = (message: Omit<SocketMessage, "id">) =>
    void sockets.toSocket({ id, ...message }).catch(() => client.close());
  async function poll(): Promise<void> {
    for (
      let frames = await sockets.fromSocket(id);
      frames.length > 0;
      frames = await sockets.fromSocket(id)
    ) {
      for (const frame of frames) {
        client.send(frame);
      }
    }
  }
  tell({ url });
  void Promise.allSettled([poll()]).then(() => client.close());
  return { send: (frame) => tell({ frame }), close: () => tell({}) };
}
