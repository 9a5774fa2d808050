// What the browser's process asks of the service during a check.

import type { Ask } from "../platform/processes/jobs.ts";
import type { Suspect } from "./findings.ts";
import type { PageLog, TabRun, WireRequest, WireResponse } from "./observations.ts";
import type { Sockets } from "./sockets.ts";
import type { Spans } from "./spans.ts";

/** What a person entered since the fresh state, and how the page took their last action. */
export type Circumstances = {
  typed: string[];
  chosen: string[];
  wasShown: boolean;
  leftBlank: boolean;
  hasMoved: boolean;
  /** What the page had put in the fields that they changed last. */
  replaced: string[];
  hasRole: boolean;
};

/** Where to look in the source for the call that sent a request. `columns` are those that it names. */
export type Call = { target: string; methods: string[]; columns: string[] };

export type RequestProblem = {
  verdict: "fault" | "warning" | "notReached";
  /** The same for the same problem, whatever was typed. */
  signature: string;
  message: string;
  reply: string;
  call?: Call;
  /** It is a rule of the app's, and no fault, if this operation succeeds with other input. */
  unlessWorks?: string;
  /** It is a fault only if the app offers it to nobody but those with a role. */
  isForRole?: boolean;
  /** `misfit`: the code and the backend disagree, whatever rows there are. */
  cause?: "misfit" | "takenNumber";
};

export type Column = { name: string; isFlag: boolean; isText: boolean; isOptional: boolean };

/** Rows that were added to a table or changed in it. */
export type Write = {
  table: string;
  columns: string[];
  leftOut: Column[];
};

/** A row's values as text, with nothing for null. */
export type Cells = Record<string, string>;

/** How many rows of a table differ. All are 0 if it is too large to tell, or has no primary key. */
export type TableChange = {
  table: string;
  added: number;
  updated: number;
  removed: number;
  /** The values that rows which name the caller held, and none does now. */
  lostByCaller: string[];
  /** Two added rows with typed text differ only in their keys and times. */
  hasTwins: boolean;
  /** The first few that differ. A new row has no `was`, and a removed one no `now`. */
  rows: { was?: Cells; now?: Cells }[];
};

/** What the backend and the app's server did since they were last asked. */
export type Traffic = {
  problems: RequestProblem[];
  /** The writes that succeeded, such as `POST items`. */
  works: string[];
  /** What was read and changed: `items` for a table, `rpc/name`, `functions/name` or `storage/name`. */
  reads: string[];
  writes: string[];
  /** The tables whose rows differ now, by whatever way. */
  stored?: TableChange[];
  /** The tables that gave several rows to a query which asks for all that there will ever be. */
  readWhole: string[];
  /** The marks in all that the backend has given the page since it was loaded. */
  delivered: string[];
  /** What the page had read before the last write, by a query that it hasn't sent again. */
  notReadAgain: string[];
  rows: Write[];
  /** The calls that an Edge Function turned down, for what was sent or for who sent it, or failed at with no outside cause. */
  turnedDown: { target: string; status: number; message: string; isSignedIn: boolean }[];
  /** The body of each request that was no GET. */
  sent: string[];
  /** Those of the replaced values that had come from a table. */
  edited: { value: string; table: string }[];
  wasRefused: boolean;
  signedUp: boolean;
  sentMail: boolean;
  askedForReset?: boolean;
  /** A function deleted the account of the person who called it. */
  endedAccount?: boolean;
  /** Set when a session began or ended. */
  session?: "member" | "guest" | "none";
  serverError?: PageLog;
};

/** The tables that got rows which the app may never store: `madeUp` for their text alone, `guessed` for more. */
export type Seeding = { guessed: string[]; madeUp: string[] };

export type World = Sockets & {
  fetch(request: WireRequest): Promise<WireResponse>;
  /** Back to the migrations and the seed. */
  reset(): Promise<void>;
  /** Makes an account, and gives its session as supabase-js stores it. */
  account(person: { name: string; role?: string }): Promise<{ session: string } | { problem: string }>;
  /** Adds other people's rows, and some for the newest account. */
  seed(): Promise<Seeding>;
  limitRows(limit: { table: string; rows: number }): Promise<void>;
  /** Gives what ran inside the app's functions. */
  noteCode(runs: TabRun[]): Promise<Spans>;
  /** Told at once, so that it outlives the browser. */
  noteSuspect(suspect: Suspect): Promise<void>;
  /** The links in the newest mail. */
  mailLinks(): Promise<string[]>;
  traffic(circumstances: Circumstances): Promise<Traffic>;
};

type Question = { name: keyof World; argument: unknown };
type Reply = { value: unknown } | undefined;

export function answerWith(world: World): Ask {
  return async (question): Promise<Reply> => {
    const { name, argument } = question as Question;
    return { value: await world[name](argument as never) };
  };
}

export function askedThrough(ask: Ask): World {
  const method =
    <Value>(name: keyof World) =>
    async (argument?: unknown): Promise<Value> => {
      const reply = (await ask({ name, argument })) as Reply;
      if (!reply) {
        throw new Error(`the check's backend failed (${name})`);
      }
      return reply.value as Value;
    };
  return {
    fetch: method("fetch"),
    toSocket: method("toSocket"),
    fromSocket: method("fromSocket"),
    reset: method("reset"),
    account: method("account"),
    seed: method("seed"),
    limitRows: method("limitRows"),
    noteCode: method("noteCode"),
    noteSuspect: method("noteSuspect"),
    mailLinks: method("mailLinks"),
    traffic: method("traffic"),
  };
}
