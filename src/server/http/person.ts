import type { Context } from "hono";
import type { Account } from "../../api/accounts.ts";
import type { Role } from "../../api/members.ts";
import type { Membership } from "../../platform/accounts/members.ts";

/** All that a request has proved. One browser can own projects and be a member of others. */
export type Person = { isAdmin: boolean; account?: Account; memberships: Membership[] };

/** How a person was let in to one route. `account` is the one that pays, which for a member is the owner's. */
export type Admission = { person: Person; account?: Account; member?: Membership };

export function standingIn(
  { isAdmin, account, memberships }: Person,
  project: { id: string; accountId: string | null },
): { role: Role; member?: Membership } | undefined {
  if (isAdmin || account?.id === project.accountId) {
    return { role: "owner" };
  }
  const member = memberships.find(({ projectId }) => projectId === project.id);
  return member && { role: member.role, member };
}

export function admissionOf(context: Context): Admission {
  return context.get("admission");
}

export function accountOf(context: Context): Account | undefined {
  return admissionOf(context).account;
}

export function isAdmin(context: Context): boolean {
  return admissionOf(context).person.isAdmin;
}

/** The administrator has no name. */
export function nameOf(context: Context): string | undefined {
  const { member, account } = admissionOf(context);
  return member?.name ?? account?.name;
}
