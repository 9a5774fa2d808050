import { RestError } from "./errors.ts";
import {
  type Column,
  type Condition,
  type Embed,
  isFilter,
  type Order,
  parseFilter,
  parseKey,
  parseNames,
  parseOrder,
  parseSelect,
  parseTree,
  type Selected,
} from "./syntax.ts";

/** What is asked of one table: the request's own, or one that is embedded. */
export type Selection = {
  select: (Column | Embedded)[];
  where: Condition[];
  order: Order[];
  limit?: number;
  offset: number;
};
export type Embedded = Omit<Embed, "select"> & Selection;

export type Query = {
  root: Selection;
  columns?: string[];
  onConflict?: string[];
  /** The parameters that are no filter, and so a function's arguments. */
  args: URLSearchParams;
};

export function isEmbedded(item: Column | Embedded): item is Embedded {
  return "target" in item;
}

export function embedNamed({ select }: Selection, name: string): Embedded | undefined {
  const embeds = select.filter(isEmbedded);
  return (
    embeds.find(({ alias, target }) => (alias ?? target) === name) ??
    embeds.find(({ target }) => target === name)
  );
}

export function notEmbedded(name: string): never {
  const hint = `Verify that '${name}' is included in the 'select' query parameter.`;
  throw new RestError(400, "PGRST108", `'${name}' is not an embedded resource in this request`, { hint });
}

export function badRange(details: string, headers?: Record<string, string>): never {
  throw new RestError(416, "PGRST103", "Requested range not satisfiable", { details, headers });
}

function selectionOf(selected: Selected[]): Selection {
  const select = selected.map((item) => ("target" in item ? { ...item, ...selectionOf(item.select) } : item));
  return { select, where: [], order: [], offset: 0 };
}

/** PostgREST ignores a limit or an offset that is no number. */
function wholeNumber(text: string): number | undefined {
  return /^-?\d{1,15}$/.test(text) ? Number(text) : undefined;
}

function addParameter(root: Selection, key: string, value: string): void {
  const { embeds, field } = parseKey(key);
  const isTree = field.name === "and" || field.name === "or";
  const negation = isTree && embeds.at(-1) === "not" ? `${embeds.pop()}.` : "";
  const selection = embeds.reduce((parent, name) => embedNamed(parent, name) ?? notEmbedded(name), root);
  if (isTree) {
    selection.where.push(parseTree(negation + field.name + value));
  } else if (field.name === "order") {
    selection.order.push(...parseOrder(value));
  } else if (field.name === "limit") {
    selection.limit = wholeNumber(value);
  } else if (field.name === "offset") {
    selection.offset = Math.max(0, wholeNumber(value) ?? 0);
  } else {
    selection.where.push(parseFilter(field, value));
  }
  if ((selection.limit ?? 0) < 0) {
    badRange("Limit should be greater than or equal to zero.");
  }
}

function addRangeHeader(root: Selection, header: string): void {
  const [, from, to] = /^(\d{1,15})-(\d{0,15})$/.exec(header) ?? [];
  if (from === undefined) {
    return;
  }
  if (to && Number(to) < Number(from)) {
    badRange("The lower boundary must be lower than or equal to the upper boundary in the Range header.");
  }
  const end = Math.min(to ? Number(to) + 1 : Infinity, root.offset + (root.limit ?? Infinity));
  root.offset = Math.max(root.offset, Number(from));
  root.limit = end === Infinity ? undefined : Math.max(0, end - root.offset);
}

export function parseQuery(
  parameters: URLSearchParams,
  options: { takesArgs: boolean; range: string },
): Query {
  const query: Query = {
    root: selectionOf(parseSelect(parameters.get("select") ?? "")),
    args: new URLSearchParams(),
  };
  for (const [key, value] of parameters) {
    const isReserved = /(^|\.)(and|or|order|limit|offset)$/.test(key);
    if (key === "columns") {
      query.columns = parseNames(value);
    } else if (key === "on_conflict") {
      query.onConflict = parseNames(value);
    } else if (key === "select" || key === "apikey") {
      // One is read above, and the other by the check of the caller.
    } else if (options.takesArgs && !isReserved && !isFilter(value)) {
      query.args.append(key, value);
    } else {
      addParameter(query.root, key, value);
    }
  }
  addRangeHeader(query.root, options.range);
  return query;
}
