// A plan is no more its user's to set inside a column of JSON than in a column of its own.
import type { Column, Relation } from "../../catalog/catalog.ts";
import { fieldsOf } from "../../intent/documents.ts";
import { FIRMS, FREE_PLAN, PAID_PLAN } from "../../names.ts";
import type { Scene } from "../scene.ts";
import type { Reason } from "./reserved.ts";
import { isAccount } from "./traits.ts";
import { writersOf } from "./writers.ts";

/** The field that names a plan, in a document of a person's or a firm's own row. */
export function planFieldOf(scene: Scene, table: Relation, column: Column): string | undefined {
  const { model } = scene;
  const isCustomer = isAccount(model, table) || model.isGroup(table) || FIRMS.test(table.name);
  return isCustomer ? fieldsOf(scene, table, column).find((field) => PAID_PLAN.test(field)) : undefined;
}

/** It may be a plan for meals or workouts, unless it starts out free or the server writes it. */
export function embedded(scene: Scene, table: Relation, column: Column): Reason | undefined {
  const field = planFieldOf(scene, table, column);
  if (!field) {
    return undefined;
  }
  const { user = [], staff = [], server = [] } = writersOf(scene, table) ?? {};
  const documents = [
    column.default ?? "",
    ...[...user, ...staff].flatMap(({ values }) => values?.[column.name] ?? []),
  ];
  const given = new RegExp(String.raw`\b${field}["']?\s*:\s*["'](\w+)`);
  const sure =
    documents.some((text) => FREE_PLAN.test(given.exec(text)?.[1] ?? "")) ||
    server.some(({ values }) => given.test(values?.[column.name] ?? ""));
  return { sure, text: `its field ${field} is what they pay for, and needs a column of its own` };
}
