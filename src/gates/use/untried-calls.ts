// A call that no step reached may still be one that can never work: its source is held against the schema.
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { WrittenCall } from "../../preview/builder.ts";
import { replyIn } from "../world/exchange.ts";
import { listedIn, type Rules, type TableRules, triggersMention } from "../world/table-rules.ts";
import { cannotReadBack } from "./unreadable-rows.ts";

/** A missing table, column or relation, or one of several relations with no word on which. */
const DISAGREES = /^(42P01|42703|PGRST20[015])$/;
const COMMANDS: Record<string, string> = { insert: "a", upsert: "a", update: "w", delete: "d" };
const UUID = /^\{?([0-9a-f]{4}-?){8}\}?$/i;
const NO_ID = "00000000-0000-0000-0000-000000000000";

export type Backend = Rules & {
  scratch: ScratchBackend;
  functions: string[];
  /** A call may be made with the service key, which no policy holds back. */
  hasServer: boolean;
  /** The migrations and the seed. */
  sql: string;
};

const quoted = (texts: string[]): string => texts.map((text) => `"${text}"`).join(", ");

/** Asks for no rows, with each name that the call uses. */
async function unknownName(call: WrittenCall, { scratch: { app } }: Backend): Promise<string | undefined> {
  const { target, select = "*", values, filters } = call;
  // A name with a dot is an embedded table's, and an alias may stand for one.
  const names = [...values, ...filters].flatMap(([name]) => (/^\w+$/.test(name) ? [name] : []));
  const own = names.filter((name) => !new RegExp(String.raw`\b${name}\s*[:(!]`).test(select));
  const query = new URLSearchParams({ select: [select.replace(/\s/g, ""), ...own].join(), limit: "0" });
  const headers = { apikey: app.secretKey ?? "", authorization: `Bearer ${app.secretKey}` };
  const response = await app.fetch(
    new Request(`http://localhost/rest/v1/${encodeURIComponent(target)}?${query}`, { headers }),
  );
  const { code, message } = replyIn(await response.text());
  return DISAGREES.test(code) ? `${message}. Correct the code, or add a migration.` : undefined;
}

function refusedValue({ values, filters }: WrittenCall, table: TableRules): string | undefined {
  return table.columns.flatMap((column) => {
    const { name, labels } = column;
    // An enum refuses a value in a filter too.
    const used = (labels.length > 0 ? [...values, ...filters] : values).filter(([key]) => key === name);
    const isRewritten = table.triggers.some((code) => code.toLowerCase().includes(`new.${name} :=`));
    const allowed = labels.length > 0 ? labels : isRewritten ? undefined : listedIn(column);
    const wrong = used.flatMap(([, texts]) => texts).find((text) => !allowed?.includes(text));
    return allowed && wrong !== undefined
      ? [`"${name}" can't be "${wrong}", only ${quoted(allowed)}. Make the two agree.`]
      : [];
  })[0];
}

/** An id that stands in for a real one. Any other may name a row that only the live app has. */
function placeholderId({ values }: WrittenCall, table: TableRules, { sql }: Backend): string | undefined {
  return table.columns.flatMap(({ name, isUuid, hasParent }) => {
    const texts = values.flatMap(([key, own]) => (isUuid && key === name ? own : []));
    const namesNothing = hasParent && !sql.includes(NO_ID) && !triggersMention(table, name);
    const wrong = texts.find((text) => !UUID.test(text) || (text === NO_ID && namesNothing));
    return wrong === undefined
      ? []
      : [`"${name}" gets "${wrong}", which is no row's id. Send a real one, or null.`];
  })[0];
}

async function unreadRow(
  call: WrittenCall,
  table: TableRules,
  { scratch, hasServer }: Backend,
): Promise<string | undefined> {
  return !hasServer && (await cannotReadBack(call, table, scratch))
    ? "It asks for the new row back, which no policy shows to its author yet, so the insert is refused. Make the id in the browser and drop select(), or let a policy show the row to its creator."
    : undefined;
}

function brokenRule(call: WrittenCall, table: TableRules, { hasServer }: Backend): string | undefined {
  const { operation, values, isWhole, onConflict } = call;
  const command = COMMANDS[operation];
  if (command && !hasServer && !table.commands.some((one) => one === command || one === "*")) {
    return `No policy lets anyone ${operation}. Add one with db_migrate, or remove the call.`;
  }
  const key = onConflict?.match(/[^\s,]+/g);
  if (key && !table.keys.some((columns) => `${columns.toSorted()}` === `${key.toSorted()}`)) {
    return `onConflict names ${quoted(key)}, which no unique constraint has. Add one with db_migrate.`;
  }
  const lacking = table.columns.find(
    ({ name, isRequired }) =>
      isRequired && values.every(([sent]) => sent !== name) && !triggersMention(table, name),
  );
  return command === "a" && isWhole && lacking
    ? `It leaves out "${lacking.name}". Send the column, give it a default, or let it be null.`
    : refusedValue(call, table);
}

function unknownRoutine({ target, values, isWhole }: WrittenCall, { routines }: Backend): string | undefined {
  const sent = values.map(([name]) => name);
  const named = routines?.filter(({ name }) => name === target) ?? [];
  const fits = ({ inputs, defaults }: (typeof named)[number]) =>
    sent.every((name) => inputs.includes(name)) &&
    (!isWhole || inputs.slice(0, inputs.length - defaults).every((name) => sent.includes(name)));
  if (!named[0]) {
    return "There is no such function. Add it with db_migrate, or remove the call.";
  }
  return named.some(fits)
    ? undefined
    : `The function takes ${quoted(named[0].inputs) || "nothing"}, and gets ${quoted(sent) || "nothing"}. Make the two agree.`;
}

/** Why the call fails for everyone, and what to do about it. */
export async function causeOfFailure(call: WrittenCall, backend: Backend): Promise<string | undefined> {
  const { api, target } = call;
  const table = backend.tables?.find(({ name }) => name === target);
  switch (api) {
    case "rest":
      return (
        (await unknownName(call, backend)) ??
        (table &&
          (brokenRule(call, table, backend) ??
            placeholderId(call, table, backend) ??
            (await unreadRow(call, table, backend))))
      );
    case "rpc":
      return unknownRoutine(call, backend);
    case "storage":
      return backend.buckets?.includes(target)
        ? undefined
        : "There is no such bucket. Create it with db_migrate.";
    default:
      return backend.functions.includes(target.split(/[/?]/)[0] ?? "")
        ? undefined
        : `There is no such function. Write supabase/functions/${target}/index.ts, or remove the call.`;
  }
}
