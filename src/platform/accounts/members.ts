import { randomUUID } from "node:crypto";
import type { Selectable } from "kysely";
import type { Member, MemberRequest } from "../../api/members.ts";
import { RequestError } from "../errors.ts";
import type { Store } from "../store/store.ts";
import { isUuid, type Tables } from "../store/tables.ts";
import { hashOf, newKey } from "./keys.ts";

const INVITATION_MS = 7 * 24 * 60 * 60_000;
const MAX_MEMBERS = 50;

export type Membership = MemberRequest & { id: string; projectId: string };

type Row = Selectable<Tables["members"]>;

function present({ id, name, role, session, created_at }: Row): Member {
  const isFresh = Date.now() - created_at.getTime() < INVITATION_MS;
  const status = session ? "joined" : isFresh ? "invited" : "expired";
  return { id, name, role, status, createdAt: created_at.toISOString() };
}

function membershipOf({ id, name, role, project_id }: Row): Membership {
  return { id, name, role, projectId: project_id };
}

/** The people whom an owner has invited to one project. */
export class Members {
  readonly #store: Pick<Store, "database" | "notices">;

  constructor(store: Pick<Store, "database" | "notices">) {
    this.#store = store;
  }

  async list(projectId: string): Promise<Member[]> {
    const rows = await this.#select().where("project_id", "=", projectId).orderBy("created_at").execute();
    return rows.map(present);
  }

  async invite(projectId: string, request: MemberRequest): Promise<{ member: Member; invitation: string }> {
    if ((await this.list(projectId)).length >= MAX_MEMBERS) {
      const message = `A project has at most ${MAX_MEMBERS} members. Remove one first.`;
      throw new RequestError(409, "too_many_members", message);
    }
    const invitation = newKey();
    const row = await this.#store.database
      .insertInto("members")
      .values({ ...request, id: randomUUID(), project_id: projectId, invitation: hashOf(invitation) })
      .returningAll()
      .executeTakeFirstOrThrow();
    return { member: present(row), invitation };
  }

  /** Spends the invitation, and gives the key of the browser that came with it. */
  async join(invitation: string): Promise<{ member: Membership; session: string } | undefined> {
    const session = newKey();
    const row = await this.#store.database
      .updateTable("members")
      .set({ invitation: null, session: hashOf(session) })
      .where("invitation", "=", hashOf(invitation))
      .where("created_at", ">", new Date(Date.now() - INVITATION_MS))
      .returningAll()
      .executeTakeFirst();
    return row && { member: membershipOf(row), session };
  }

  async renewKey(id: string): Promise<string> {
    const key = newKey();
    await this.#store.database
      .updateTable("members")
      .set({ key: hashOf(key) })
      .where("id", "=", id)
      .execute();
    return key;
  }

  async withKeys(keys: string[]): Promise<Membership[]> {
    const hashes = keys.map(hashOf);
    const query = this.#select().where((is) => is.or([is("session", "in", hashes), is("key", "in", hashes)]));
    return keys.length > 0 ? (await query.execute()).map(membershipOf) : [];
  }

  /** Gives the member as they were. */
  async remove(projectId: string, id: string): Promise<Member> {
    const { database, notices } = this.#store;
    const removal = database.deleteFrom("members").where("project_id", "=", projectId).where("id", "=", id);
    const row = isUuid(id) && (await removal.returningAll().executeTakeFirst());
    if (!row) {
      const message = `The project has no member "${id}". List them with GET /v1/projects/{id}/members.`;
      throw new RequestError(404, "member_not_found", message);
    }
    notices.send(`member ${id}`);
    return present(row);
  }

  /** True once the member is gone, or false when the signal aborts first. */
  async untilRemoved(id: string, signal: AbortSignal): Promise<boolean> {
    for await (const _ of this.#store.notices.watch(`member ${id}`, signal)) {
      if (!(await this.#select().where("id", "=", id).executeTakeFirst())) {
        return true;
      }
    }
    return false;
  }

  #select() {
    return this.#store.database.selectFrom("members").selectAll();
  }
}
