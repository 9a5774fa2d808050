import type { LookupAddress } from "node:dns";
import type { LogEntry, MailMessage } from "../api/backend.ts";
import type { Template } from "../projects/templates.ts";
import type { Tree } from "../projects/tree.ts";
import type { BuildPlan } from "./plan.ts";

/** One side of a WebSocket, as the other sees it. */
export type SocketEnd = { send(frame: string | Uint8Array): void; close(): void };

/** `extras` are sent with it, and not kept in an inbox. */
export type OutgoingMail = MailMessage & {
  extras?: {
    text?: string;
    replyTo?: string;
    attachments: { filename?: string; contentType: string; content: Buffer; cid?: string }[];
  };
};

/** What the owner set for an app. In a check the secrets are stand-ins, and no host can be reached. */
export type AppEnvironment = {
  /** Public: they go into builds. */
  variables: Record<string, string>;
  /** For functions and servers alone. */
  secrets: Record<string, string>;
  /** The addresses of a host that they may reach. It rejects, with the reason, for any other. */
  reach(url: URL): Promise<LookupAddress[]>;
  /** It goes where the environment's own mail goes. */
  sendMail(message: OutgoingMail): Promise<void>;
  log(entry: Omit<LogEntry, "at">): void;
};

/** Where an app's Supabase client points. */
export type AppBackend = {
  environment?: AppEnvironment;
  /** Passes row-level security. Only a running server gets it. */
  secretKey?: string;
} /** Served on the preview's own origin. `fetch` sees Supabase's paths: `/rest/v1/…`, `/auth/v1/…`. */ & (
  | {
      kind: "proxied";
      anonKey: string;
      fetch(request: Request): Promise<Response>;
      /** The same for a request whose own URL is another, which saves making it again. */
      fetchAt?(request: Request, url: URL): Promise<Response>;
      /** Joins a client to Realtime, and gives the end that takes its frames. */
      openSocket?(url: string, client: SocketEnd): SocketEnd;
    }
  | { kind: "hosted"; anonKey: string; url: string }
);

/** One version of one project: what is built, checked and served. */
export type App = {
  projectId: string;
  template: Template;
  tree: Tree;
  /** `Previews` sets it before a builder gets the app. */
  plan?: BuildPlan;
  backend?: AppBackend;
  /** A check's requests go to a server of their own, so that none can meet a visitor's backend. */
  isCheck?: boolean;
  /** Its pages get nothing that only the studio needs. */
  isPublished?: boolean;
};
