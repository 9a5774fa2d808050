import type { Column, Relation } from "../catalog/catalog.ts";
import { asksWho } from "../probe/asks-who.ts";
import type { Scene } from "../probe/scene.ts";
import { startOf } from "../probe/staff/traits.ts";
import type { Role } from "../roles/roles.ts";
import type { Person } from "../seed/people.ts";
import { branchesOf, conditionOf } from "../sql/branches.ts";
import { identifier, literal, name } from "../sql/quote.ts";

const known = new WeakMap<Scene, Map<Role, string | undefined>>();

/** The app's own test for the staff who have business with a table: those whose policies name it, and its administrators. */
export function staffCondition(scene: Scene, table: Relation): string | undefined {
  const { staff } = scene.roles;
  const concerned = staff.filter(
    (role, place) => place === 0 || role.opens.includes(table) || /admin/i.test(role.name),
  );
  return [...new Set(concerned.flatMap((role) => conditionFor(scene, role) ?? []))].join(" or ") || undefined;
}

/** The shortest term of any policy that holds for the role and not for an ordinary user. One that needs a row fails for both. */
function conditionFor(scene: Scene, role: Role): string | undefined {
  const { model, shadow, roles } = scene;
  const conditions = known.get(scene) ?? new Map<Role, string | undefined>();
  known.set(scene, conditions);
  if (!conditions.has(role)) {
    const terms = role.opens
      .flatMap(({ policies }) => policies.flatMap(({ using, check }) => [using ?? [], check ?? []].flat()))
      .flatMap((text) => [...branchesOf(conditionOf(text), () => true).take(32)].flat())
      .filter((term) => asksWho(model, term));
    const holds = (term: string, { caller }: Person): boolean =>
      /^t/.test(shadow.read(caller, `select ${term}`).rows[0] ?? "");
    const met = roles.as(role, (holder) => [...new Set(terms)].filter((term) => holds(term, holder))) ?? [];
    const [shortest] = met.filter((term) => !holds(term, roles.newcomer)).sort((a, b) => a.length - b.length);
    conditions.set(role, shortest?.replace(/\s+/g, " "));
  }
  return conditions.get(role);
}

/** Column grants that leave users every other column. */
export function withoutColumns(table: Relation, command: "insert" | "update", withheld: string[]): string {
  const rest = table.columns.filter(
    (each) =>
      !each.generated &&
      !withheld.includes(each.name) &&
      (table.privileges.authenticated.includes(command) || each.grants.includes(`authenticated ${command}`)),
  );
  const grant = `\ngrant ${command} (${rest.map((each) => name(each.name)).join(", ")}) on ${table.sql} to authenticated;`;
  return `revoke ${command} on ${table.sql} from anon, authenticated;${rest.length > 0 ? grant : ""}`;
}

/** A policy under which users' new rows start with the columns' defaults. Undefined if one has none to start with. */
export function startsAtDefault(
  table: Relation,
  columns: Column[],
  staff: string | undefined,
): string | undefined {
  if (columns.some((column) => (column.default === null ? column.notNull : startOf(column) === undefined))) {
    return undefined;
  }
  const plain = columns
    .map((each) => `${name(each.name)} ${each.default ? `= ${each.default}` : "is null"}`)
    .join(" and ");
  const policy = (roles: string, check: string): string => {
    const title = identifier(
      `${roles === "anon" ? "Visitors" : "Users"} don't set ${columns.map((each) => each.name).join(", ")}`.slice(
        0,
        60,
      ),
    );
    return `create policy ${title} on ${table.sql} as restrictive for insert to ${roles} with check (${check});`;
  };
  const isOpen = table.policies.some(
    ({ roles, command }) => roles.includes("anon") && /insert|all/.test(command),
  );
  // A visitor may have no right to call the test for staff.
  return staff
    ? [policy("authenticated", `${plain} or ${staff}`), ...(isOpen ? [policy("anon", plain)] : [])].join("\n")
    : policy("anon, authenticated", plain);
}

/** A trigger that lets only the server and `deciders`, which are conditions on the old row, change the columns. */
export function changedOnlyBy(table: Relation, columns: Column[], deciders: string[]): string {
  const names = columns.map((each) => name(each.name));
  const routine = name(`guard_${table.name}_${columns[0]?.name}`.slice(0, 63));
  const qualified = `${table.sql.slice(0, table.sql.indexOf("."))}.${routine}`;
  const allowed = deciders.map((text) => text.replace(/\s+/g, " ")).join(" or ");
  const unlessAllowed =
    allowed && `\n    and not exists (select from (select old.*) ${name(table.name)} where ${allowed})`;
  const message = literal(`You may not change ${columns.map((each) => each.name).join(", ")}.`).replace(
    /^E(?!.*\\)/,
    "",
  );
  return `create function ${qualified}() returns trigger language plpgsql set search_path = '' as $guard$
begin
  if current_user in ('anon', 'authenticated') and (${names.map((each) => `new.${each}`).join(", ")}) is distinct from (${names.map((each) => `old.${each}`).join(", ")})${unlessAllowed} then
    raise insufficient_privilege using message = ${message};
  end if;
  return new;
end $guard$;
create trigger ${routine} before update on ${table.sql} for each row execute function ${qualified}();`;
}
