// The people of a check besides a new member: those who hold the app's roles, and the made-up users of a full database.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { Seeding, World } from "../../browser/world.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import type { Tree } from "../../projects/tree.ts";
import { type AppDescription, type AppRole, roleSql, sampleRowsSql } from "../../rls/index.ts";
import { makeAccount, signIn } from "./accounts.ts";
import { dataCallsIn, scriptsOf } from "./app-source.ts";
import { APPROVED, withApproval } from "./approval.ts";
import { rolesInCode } from "./code-roles.ts";
import { plausibleRows } from "./plausible-rows.ts";
import type { Schema } from "./schema.ts";

const MAX_ROLES = 8;
const NOBODY: AppDescription = { roles: [], sample: { people: [], rows: [], unseeded: [] } };
/** Those that were made in this check, and not by the seed, the oldest first. */
const ACCOUNTS = "select id from auth.users where email like '%@example.com' order by created_at";

type Parts = {
  scratch: ScratchBackend;
  tree: Tree;
  schema(): Promise<Schema>;
  describe(): Promise<AppDescription>;
};

export class Population {
  /** What kept it from being whole. */
  readonly problems = new Set<string>();
  readonly #parts: Parts;
  #description: Promise<AppDescription | undefined> | undefined;
  #roles: Promise<AppRole[]> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Nothing if the app needs none, or none could be made. */
  description(): Promise<AppDescription | undefined> {
    this.#description ??= this.#isPlain()
      .then((isPlain) => (isPlain ? undefined : this.#parts.describe()))
      .catch(
        (error) =>
          void this.problems.add(`The app was not used with its roles or others' rows. ${messageOf(error)}`),
      );
    return this.#description;
  }

  /** Those to explore with. One that the code names may have pages of its own, and comes first. */
  async roleNames(): Promise<string[]> {
    const code = this.#code();
    const names = [...new Set((await this.roles()).map(({ name }) => name))];
    const isNamed = (name: string) =>
      name === APPROVED || ['"', "'", "_"].some((before) => code.includes(before + name));
    const ranked = names.toSorted((a, b) => Number(isNamed(b)) - Number(isNamed(a)));
    if (ranked.length > MAX_ROLES) {
      this.problems.add(
        `The app was not used as: ${ranked.slice(MAX_ROLES).join(", ")}. A journey can take such a role.`,
      );
    }
    return ranked.slice(0, MAX_ROLES);
  }

  async seededTables(): Promise<string[]> {
    const { sample } = await this.#rows();
    return [...new Set(sample.rows.map(({ table }) => table.replace(/^public\./, "")))];
  }

  async seed(): Promise<Seeding> {
    const { scratch } = this.#parts;
    const { sample, ...seeding } = await this.#rows();
    if (sample.rows.length > 0) {
      const newest = (await scratch.query(ACCOUNTS)).at(-1)?.id as string | undefined;
      await this.#tried(sampleRowsSql(sample, newest), "The database was not filled with others' rows");
    }
    return seeding;
  }

  async account({ name, role }: Parameters<World["account"]>[0]): ReturnType<World["account"]> {
    const { scratch, tree } = this.#parts;
    const roles = role === undefined ? [] : await this.roles();
    const wanted = roles.filter((one) => one.name.toLowerCase() === role?.toLowerCase());
    if (role !== undefined && wanted.length === 0) {
      const known = [...new Set(roles.map((one) => one.name))].join(", ");
      return {
        problem: `Neither the policies nor the code have a role "${role}". ${known ? `They have: ${known}.` : "They have none."}`,
      };
    }
    const account = await makeAccount(scratch, tree, name);
    if ("problem" in account || role === undefined) {
      return "problem" in account ? account : { session: JSON.stringify(account.session) };
    }
    const { id } = account.session.user;
    const peer = (await scratch.query(ACCOUNTS)).find((other) => other.id !== id)?.id as string | undefined;
    const granted: boolean[] = [];
    for (const one of wanted) {
      granted.push(await this.#tried(roleSql(one, id, peer)));
    }
    const [user] = await scratch.query("select email from auth.users where id = $1", [id]);
    const session = granted.includes(true) && (await signIn(scratch, String(user?.email)));
    return session
      ? { session: JSON.stringify(session) }
      : { problem: `The database refuses the role "${role}".` };
  }

  #code(): string {
    return scriptsOf(this.#parts.tree)
      .map(([, text]) => text)
      .join("\n");
  }

  /** Each user reads their own rows alone, and makes them all, so others would show the explorer nothing new. */
  async #isPlain(): Promise<boolean> {
    const { tables } = await this.#parts.schema();
    const calls = dataCallsIn(scriptsOf(this.#parts.tree));
    const isWritten = (table: string) =>
      calls.some(({ target, operation }) => target === table && operation !== "select");
    const isRead = (table: string) => calls.some(({ target }) => target === table);
    const hasRank = ({ name, columns }: Schema["tables"][number]) =>
      /role|admin|staff/i.test(`${name} ${columns.map((one) => one.name)}`);
    return tables.every(
      (table) => table.isPrivate && !hasRank(table) && (isWritten(table.name) || !isRead(table.name)),
    );
  }

  /** Those of the policies, and those that only the code asks for. */
  roles(): Promise<AppRole[]> {
    this.#roles ??= this.#findRoles();
    return this.#roles;
  }

  async #findRoles(): Promise<AppRole[]> {
    const [{ roles }, { tables }] = [(await this.description()) ?? NOBODY, await this.#parts.schema()];
    const isKnown = ({ name, object }: AppRole) =>
      roles.some((role) => role.name === name && role.object === object);
    const code = this.#code();
    return withApproval(
      [...roles, ...rolesInCode(code, tables).filter((role) => !isKnown(role))],
      code,
      tables,
    );
  }

  async #rows(): Promise<ReturnType<typeof plausibleRows>> {
    const { sample } = (await this.description()) ?? NOBODY;
    return plausibleRows(sample, (await this.#parts.schema()).tables, scriptsOf(this.#parts.tree));
  }

  /** Says whether the database took it. */
  async #tried(sql: string, otherwise?: string): Promise<boolean> {
    try {
      await this.#parts.scratch.query(sql);
      return true;
    } catch (error) {
      if (!(error instanceof RequestError) || error.status >= 500) {
        throw error;
      }
      if (otherwise) {
        this.problems.add(`${otherwise}: ${error.message}`);
      }
      return false;
    }
  }
}
