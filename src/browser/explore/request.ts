// What an exploration is given, and what it gives back.
import type { Gap } from "../../api/gaps.ts";
import type { Picture, Suspect } from "../findings.ts";
import type { Visit } from "../observations.ts";
import type { Graph, Links, Move } from "./graph.ts";
import type { Warning } from "./notes.ts";
import type { Touched } from "./offers.ts";

/** What the schema and the source say of the app's data. */
export type DataFacts = {
  links: Links;
  /** The tables and functions through which one person may see another's rows. */
  shared: string[];
  /** The tables that a `seed` step fills. */
  seeded: string[];
  /** The tables that nothing in the app can write to. */
  unwritten: string[];
  /** The tables whose rows the app gives a number that must be unique. */
  numbered: string[];
  /** The tables of whose reply the code stores a count or a sum. */
  tallied: string[];
  /** The words for a missing value that the source shows on purpose. */
  ownWords: string[];
  /** The keys by which the source asks for translations. */
  textKeys: string[];
  /** The paths of pictures that the source names, and that the app has no file for. */
  missingPictures: string[];
  roles: string[];
  /** The tables that say who has them. */
  roleTables: string[];
  hasTables: boolean;
  /** The tables and functions that the edit changed. */
  changed?: string[];
};

export type ExploreRequest = {
  /** The pages that rendered well for a visitor. Those in `revisit` need another look. */
  visits: Visit[];
  revisit: string[];
  /** The pages that the render gate has faulted already. */
  broken: string[];
  hasAccounts: boolean;
  touched: Touched;
  /** Without them one new person uses the app as it is: nothing is seeded or compared. */
  facts?: DataFacts;
  /** An earlier version's graph, with what the change bears on waiting again. */
  earlier?: Graph;
  /** The keys of the faults that head has. */
  knownFaults: string[];
  /** What went wrong in `earlier` is head's too. */
  isAfterHead?: boolean;
  /** Once the way in is found, how many things to try that the change didn't touch. By default, all. */
  maxUntouched?: number;
};

export type Exploration = {
  account: "none needed" | "own form" | "made" | "guest" | "impossible";
  graph: Graph;
  suspects: Suspect[];
  warnings: Warning[];
  gaps: Gap[];
  /** The forms that took their values before the change, and no longer do. */
  turnedDown: Move[];
  pictures: Picture[];
  /** The route patterns that the source and the running router named. */
  routes: string[];
};
