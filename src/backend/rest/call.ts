import { identifier, literal } from "../../rls/sql/quote.ts";
import type { Parameter, Routine } from "./catalog.ts";
import { arrayLiteral, qualified } from "./conditions.ts";
import { nearName, RestError } from "./errors.ts";
import { isRecord, jsonBody, type Plan, type RestRequest, SOURCE } from "./plan.ts";
import { readSql } from "./read.ts";

/** The types of a single unnamed parameter that takes the whole body. */
const WHOLE_BODY: Record<string, string[]> = {
  "application/json": ["json", "jsonb"],
  "text/plain": ["text"],
  "text/xml": ["xml"],
  "application/octet-stream": ["bytea"],
};

/** `names` is absent when the body has no keys to read. */
type Given = { names?: string[]; text?: string; isList?: boolean };

/** A function with any other unnamed parameter is a computed field or nothing that a request can call. */
function callable({ catalog }: RestRequest, name: string): Routine[] {
  const types = Object.values(WHOLE_BODY).flat();
  return catalog.functions.filter(
    (routine) =>
      routine.name === name && routine.parameters.every((each) => each.name || types.includes(each.type)),
  );
}

function givenIn(request: RestRequest): Given {
  const { method, query, body, contentType } = request;
  if (method !== "POST") {
    return { names: [...new Set(query.args.keys())].sort() };
  }
  if (contentType !== "application/json" && WHOLE_BODY[contentType]) {
    return {
      text: contentType === "application/octet-stream" ? `\\x${body.toString("hex")}` : body.toString(),
    };
  }
  const { text, value } = body.length > 0 ? jsonBody(request) : { text: "{}", value: {} };
  const [first] = [value].flat();
  const names = query.columns ?? Object.keys(isRecord(first) ? first : {});
  return { names: names.toSorted(), text, isList: Array.isArray(value) };
}

function notFound({ catalog, method }: RestRequest, name: string, names: string[] = []): RestError {
  const namesakes = catalog.functions.filter((routine) => routine.name === name);
  const listed = names.join(", ");
  const [first] = namesakes.filter(({ parameters }) => parameters.length > 0 && parameters[0]?.name);
  const near = first
    ? `${name}(${first.parameters
        .map((parameter) => parameter.name)
        .sort()
        .join(", ")})`
    : nearName(
        name,
        catalog.functions.map((routine) => routine.name),
      );
  const none = names.length === 0 && " without parameters";
  const withNames = none || ` with parameter${names.length > 1 ? "s" : ""} ${listed}`;
  const orBody = method === "POST" ? " or with a single unnamed json/jsonb parameter" : "";
  const message = `Could not find the function public.${name}${none || `(${listed})`} in the schema cache`;
  return new RestError(404, "PGRST202", message, {
    details: `Searched for the function public.${name}${withNames}${orBody}, but no matches were found in the schema cache.`,
    hint: near && `Perhaps you meant to call the function public.${near}`,
  });
}

function ambiguous(routines: Routine[]): RestError {
  const signatures = routines.map(
    ({ name, parameters }) =>
      `public.${name}(${parameters.map((each) => `${each.name} => ${each.type}`).join(", ")})`,
  );
  return new RestError(
    300,
    "PGRST203",
    `Could not choose the best candidate function between: ${signatures.join(", ")}`,
    {
      hint: "Try renaming the parameters or the function itself in the database so function overloading can be resolved",
    },
  );
}

function choose(
  request: RestRequest,
  name: string,
  { names }: Given,
): { routine: Routine; takesBody: boolean } {
  const namesakes = callable(request, name);
  const byNames = namesakes.filter(
    ({ parameters }) =>
      names?.every((given) => parameters.some((parameter) => parameter.name === given)) &&
      parameters.every((parameter) => !parameter.isRequired || names.includes(parameter.name)),
  );
  const bodyTypes = (request.method === "POST" && WHOLE_BODY[request.contentType]) || [];
  const byBody = namesakes.filter(
    ({ parameters: [only, second] }) => only?.name === "" && !second && bodyTypes.includes(only.type),
  );
  const found = byNames.length > 0 ? byNames : byBody;
  if (found.length !== 1) {
    throw found.length > 1 ? ambiguous(found) : notFound(request, name, names);
  }
  return { routine: found[0] as Routine, takesBody: byNames.length === 0 };
}

/** The function's arguments, and the table that holds them if they come from JSON. */
function argumentsOf(request: RestRequest, routine: Routine, given: Given): { list: string; from?: string } {
  const used = routine.parameters.filter(({ name }) => given.names?.includes(name));
  const pass = ({ name, isVariadic }: Parameter, value: string) =>
    `${isVariadic ? "variadic " : ""}${name ? `${identifier(name)} := ` : ""}${value}`;
  if (request.method !== "POST") {
    const typed = ({ name, type, isVariadic }: Parameter) => {
      const values = request.query.args.getAll(name);
      return `${isVariadic ? arrayLiteral(values) : literal(values.at(-1) ?? null)}::${type}`;
    };
    return { list: used.map((parameter) => pass(parameter, typed(parameter))).join(", ") };
  }
  const column = ({ name }: Parameter) => identifier(name || "unnamed");
  const shape = used.map((parameter) => `${column(parameter)} ${parameter.type}`).join(", ");
  return {
    list: used.map((parameter) => pass(parameter, `args.${column(parameter)}`)).join(", "),
    from:
      shape &&
      `json_to_record(${literal(given.text ?? null)}::text::json${given.isList ? " -> 0" : ""}) as args (${shape})`,
  };
}

export function planCall(request: RestRequest, name: string): Plan {
  const { method, catalog, query, preferences } = request;
  if (!["GET", "HEAD", "POST"].includes(method)) {
    throw new RestError(405, "PGRST101", `Cannot use the ${method} method on RPC`);
  }
  const given = givenIn(request);
  const { routine, takesBody } = choose(request, name, given);
  if (preferences["max-affected"] && !routine.returnsSet) {
    const message =
      "Function must return SETOF or TABLE when max-affected preference is used with handling=strict";
    throw new RestError(400, "PGRST128", message);
  }
  const { list, from } = takesBody
    ? { list: `${literal(given.text ?? null)}::text::${routine.parameters[0]?.type}`, from: undefined }
    : argumentsOf(request, routine, given);
  const isScalar = routine.returns !== "rows";
  const call = `${qualified(routine)}(${list})`;
  const source = isScalar
    ? `select ${call} as value ${from ? `from ${from}` : ""}`
    : `select result.* from ${from ? `${from}, ` : ""}${call} as result`;
  const returned = [...catalog.tables.values()].find(({ id }) => id === routine.returnsTable);
  const table = returned ?? { id: 0, name, isView: false, columns: [], primaryKey: [] };
  const alias = table.name;
  const origin = { table, alias, from: `${SOURCE} as ${identifier(alias)}`, ties: [] };
  const selection = isScalar ? { ...query.root, select: [{ field: { name: "*", path: [] } }] } : query.root;
  return {
    action: "call",
    isReadOnly: method !== "POST" || !routine.isVolatile,
    source,
    read: routine.returns === "nothing" ? undefined : readSql(catalog, origin, selection),
    isScalar,
    isSingle: !routine.returnsSet,
  };
}
