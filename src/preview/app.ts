import type { Template } from "../projects/templates.ts";
import type { Tree } from "../projects/tree.ts";

/** Where an app's Supabase client points. */
export type AppBackend =
  /** Served on the preview's own origin. `fetch` sees Supabase's paths: `/rest/v1/…`, `/auth/v1/…`. */
  | { kind: "proxied"; anonKey: string; fetch(request: Request): Promise<Response> }
  | { kind: "hosted"; anonKey: string; url: string };

/** One version of one project: what is built, checked and served. */
export type App = {
  projectId: string;
  template: Template;
  tree: Tree;
  backend?: AppBackend;
};
