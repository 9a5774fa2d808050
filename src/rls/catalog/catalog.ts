import { readFileSync } from "node:fs";
import type { Shadow } from "../shadow/shadow.ts";
import { literal } from "../sql/quote.ts";

export type ApiRole = "anon" | "authenticated" | "service_role";
export const COMMANDS = ["select", "insert", "update", "delete"] as const;
export type Command = (typeof COMMANDS)[number];

/** A type, seen through any domains. */
export interface DataType {
  name: string;
  /** Postgres's `typcategory`: S string, N number, D date, B boolean, E enum, A array and so on. */
  category: string;
  element: string | null;
  labels: string[];
  fields: string[];
  checks: string[];
}

export interface Typed {
  name: string;
  type: string;
  typeId: string;
}

export interface Column extends Typed {
  /** Part of the primary key. */
  isKey: boolean;
  notNull: boolean;
  generated: boolean;
  /** `a` for always, `d` for by default. */
  identity: string;
  default: string | null;
  /** Column-level grants, such as `authenticated update`. */
  grants: string[];
}

export interface Policy {
  name: string;
  permissive: boolean;
  command: Command | "all";
  roles: ApiRole[];
  using: string | null;
  /** What a new row must meet. */
  check: string | null;
  /** Both conditions. */
  text: string;
}

export interface Relation {
  oid: string;
  /** For people: `public.My notes`. */
  label: string;
  name: string;
  /** For statements: `public."My notes"`. */
  sql: string;
  kind: "table" | "view" | "materialized" | "foreign";
  /** Part of Supabase, not of the app. */
  platform: boolean;
  rls: boolean;
  isPartition: boolean;
  /** Also true of a partition. */
  inherits: boolean;
  owner: string;
  invoker: boolean;
  definition: string;
  partitioning: string;
  bounds: string | null;
  privileges: Record<ApiRole, Command[]>;
  /** What the author granted, as opposed to the old defaults: `anon select`. */
  granted: string[];
  columns: Column[];
  indexes: { name: string; primary: boolean; unique: boolean; partial: boolean; columns: string[] }[];
  checks: { name: string; expression: string; columns: string[] }[];
  foreignKeys: { parent: string; cascades: boolean; columns: string[]; parentColumns: string[] }[];
  policies: Policy[];
  /** Definitions of triggers and rules. */
  triggers: string[];
}

export interface Routine {
  label: string;
  name: string;
  sql: string;
  signature: string;
  definer: boolean;
  procedure: boolean;
  volatile: boolean;
  variadic: boolean;
  returns: string;
  definition: string;
  body: string;
  fixedSearchPath: boolean;
  parameters: Typed[];
  /** The columns of its result, if it has any. */
  outputs: { name: string; type: string }[];
  callableBy: ApiRole[];
  grantees: string[];
}

export interface Catalog {
  types: Record<string, DataType>;
  sequences: { sql: string; usableBy: ApiRole[]; grantedTo: ApiRole[] }[];
  relations: Relation[];
  routines: Routine[];
}

const QUERY = readFileSync(new URL("./catalog.sql", import.meta.url), "utf8");
const UNKNOWN_TYPE: DataType = { name: "", category: "X", element: null, labels: [], fields: [], checks: [] };

/** With `only`, just the relations that statements spell so, and no function. */
export function readCatalog(shadow: Shadow, only?: string[]): Catalog {
  const query = QUERY.replaceAll(":only", () =>
    only ? `array[${only.map(literal)}]::regclass[]` : "null::regclass[]",
  );
  return JSON.parse(shadow.superuser(query)[0] ?? "") as Catalog;
}

export function typeOf(catalog: Catalog, typeId: string | null): DataType {
  return catalog.types[typeId ?? ""] ?? UNKNOWN_TYPE;
}

export function grantedColumns(relation: Relation, role: ApiRole, command: Command): Column[] {
  return relation.privileges[role].includes(command)
    ? relation.columns
    : relation.columns.filter((column) => column.grants.includes(`${role} ${command}`));
}

export function isGranted(relation: Relation, role: ApiRole, command: Command): boolean {
  return relation.privileges[role].includes(command) || grantedColumns(relation, role, command).length > 0;
}

export function isReachable(relation: Relation): boolean {
  return COMMANDS.some(
    (command) => isGranted(relation, "anon", command) || isGranted(relation, "authenticated", command),
  );
}

export function policiesFor(relation: Relation, role: ApiRole, command: Command): Policy[] {
  return relation.policies.filter(
    (policy) => policy.roles.includes(role) && (policy.command === command || policy.command === "all"),
  );
}

/** False when Postgres is certain to refuse: no grant, or RLS with no permissive policy. */
export function mightAllow(relation: Relation, role: ApiRole, command: Command): boolean {
  const unguarded = !relation.rls || relation.owner === role;
  const opened = unguarded || policiesFor(relation, role, command).some((policy) => policy.permissive);
  return opened && isGranted(relation, role, command);
}
