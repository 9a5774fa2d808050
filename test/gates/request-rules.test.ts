// @tags quick
import { expect, test } from "vitest";
import { judgeExchange } from "../../src/gates/world/request-rules.ts";

const catalog = {
  policies: async () => [{ columns: [] }],
  keyColumns: async (index) => [index.replace("_key", "")],
  columns: async () => [{ name: "age", isText: false, isOptional: true }],
};
const FACTS = { typed: ["tea"], chosen: [], editedTables: [], wasShown: true, hasAccounts: true, catalog };
const EXCHANGE = {
  api: "rest",
  method: "POST",
  target: "cards",
  userId: "ann",
  sent: [{}],
  status: 400,
  code: "",
  details: "",
};

const duplicate = (column, more) => ({
  message: `duplicate key value violates unique constraint "${column}_key"`,
  ...more,
});
const emptyNumber = (column) => ({
  message: 'invalid input syntax for type integer: ""',
  sent: [{ [column]: "" }],
});
const DENIED = { message: 'new row violates row-level security policy for table "cards"' };
const FAILS = { api: "functions", status: 500, message: "Something went wrong" };
const functionThat = (facts) => ({ functionNamed: () => ({ logged: "", ...facts }) });
const SLIP = "TypeError: Cannot read properties of undefined";

test.each([
  ["an upsert that clashes with the user's own row", duplicate("user_id", { isUpsert: true }), {}, "fault"],
  [
    "an upsert of a name that is taken",
    duplicate("name", { isUpsert: true, sent: [{ name: "tea" }] }),
    {},
    undefined,
  ],
  ["a second application, refused and shown", duplicate("user_id"), {}, undefined],
  [
    "an insert from a form that showed the stored row",
    duplicate("user_id"),
    { editedTables: ["cards"] },
    "fault",
  ],
  ["an optional number sent as empty text", emptyNumber("age"), { leftBlank: true }, "fault"],
  ["a required number left empty, and shown", emptyNumber("price"), { leftBlank: true }, undefined],
  ["a write that a member's role is denied", DENIED, {}, "notReached"],
  ["a write that the role which is offered it is denied", DENIED, { hasRole: true }, "fault"],
  ["a key that Storage refuses", { api: "storage", message: "Invalid key: año.txt" }, {}, "fault"],
  ["a function's own slip", FAILS, functionThat({ logged: SLIP, throwsOwnErrors: true }), "fault"],
  ["a function that fails with no cause at all", FAILS, functionThat({}), "fault"],
  [
    "a slip after a call to an outside host",
    FAILS,
    functionThat({ logged: SLIP, reachedOutside: true }),
    "notReached",
  ],
  ["a function with a stand-in for its secret", FAILS, functionThat({ readsSecrets: true }), "notReached"],
  [
    "a missing name, secrets or not",
    FAILS,
    functionThat({ readsSecrets: true, logged: "ReferenceError: x" }),
    "fault",
  ],
  ["a function that turns a call down with 500", FAILS, functionThat({ throwsOwnErrors: true }), "warning"],
])("%s", async (_, exchange, facts, verdict) => {
  expect((await judgeExchange({ ...EXCHANGE, ...exchange }, { ...FACTS, ...facts }))?.verdict).toBe(verdict);
});
