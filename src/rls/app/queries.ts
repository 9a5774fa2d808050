import type { Operation } from "../sql/openings.ts";
import { DECLARES_DATABASE } from "./declared-schema.ts";

/** One call of supabase-js in the app's code. */
export interface AppQuery {
  /** `src/pages/Cart.tsx:12`. */
  place: string;
  kind: "table" | "bucket" | "function";
  /** Undefined where the code works it out as it runs. */
  name: string | undefined;
  operation: Operation;
  /** By column, the source of the value that it is matched with. */
  filters: Record<string, string>;
  /** By column or argument, the source of what is sent. Undefined where it can't be read. */
  values: Record<string, string> | undefined;
  /** A write that also needs to see rows: it finds them by a filter, or returns them. */
  alsoReads?: boolean;
  /** It comes just after a sign-up, so its caller is the new user, who may not be signed in yet. */
  followsSignUp?: boolean;
  /** It asks which files a folder holds. */
  lists?: boolean;
  /** A file's path, with {@link USER} for the caller's id and `x` for any other part that varies. */
  path?: string;
}

/** What the app asks of its backend. */
export interface AppUse {
  /** As its user. */
  queries: AppQuery[];
  /** With the service key, which no policy holds back. */
  serverQueries: AppQuery[];
  /** What pages hand to a function such as `updateProfile`, whose own query sends whatever it is given. */
  edits: { place: string; callee: string; fields: string[] }[];
  signsIn: boolean;
  /** A page notes in the browser that staff have signed in, so to the database they may be visitors. */
  admitsStaffItself: boolean;
  /** A page invites anyone to make an account. */
  signsUp: boolean;
  /** The objects and types that have a field named as a secret, in lower case and without underscores. */
  secretHolders: string[];
}

export const USER = "{user}";
export const KEEPS_STAFF_SESSION =
  /Storage\.setItem\(\s*['"`][\w-]*(admin|owner|staff)[_-]?(session|auth|logged)/i;

/** Whether an expression is the signed-in user's id. A bare `userId` may be anyone's. */
export function isCallersId(source: string | undefined): boolean {
  return /^(\w+[?!]?\.)*(current|auth|signedIn)?user[?!]?\.id!?$/i.test(source ?? "");
}

export function isSource(path: string): boolean {
  return (
    /\.([cm]?[jt]sx?|vue|svelte)$/.test(path) &&
    !/(^|\/)(node_modules|dist|build|\.\w+)\/|\.(test|spec|d)\./.test(path)
  );
}

/** Only these files are worth sending to the gate. */
export function usesBackend(text: string): boolean {
  const calls = /\.(from|rpc|auth)\b|\b(update|save|edit)[A-Z]\w*\(\s*\{/;
  return [calls, DECLARES_DATABASE, KEEPS_STAFF_SESSION].some((pattern) => pattern.test(text));
}
