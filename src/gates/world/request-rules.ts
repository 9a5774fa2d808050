// Tells a request that the backend can never serve from one that it rightly refused.
import { MISFIT } from "../../backend/scratch/failed-queries.ts";
import { columnsIn, generalised } from "../../browser/findings.ts";
import type { Call, Circumstances, RequestProblem } from "../../browser/world.ts";
import type { Catalog, Policy } from "./catalog.ts";
import { type Exchange, operationOf } from "./exchange.ts";
import { numberColumnOf } from "./numbering.ts";

/** What is known of an Edge Function that was called. `logged` is what it printed meanwhile. */
export type FunctionFacts = {
  readsSecrets: boolean;
  throwsOwnErrors: boolean;
  reachedOutside: boolean;
  logged: string;
};

type Facts = Circumstances & {
  hasAccounts: boolean;
  catalog: Catalog;
  /** The tables whose stored values were just typed over. */
  editedTables: string[];
  functionNamed(name: string): FunctionFacts;
};

/** `mayBeRule`: it is no fault if the same write succeeds with other input. */
type Ruling =
  | (Pick<RequestProblem, "verdict" | "isForRole" | "cause"> & { advice: string; mayBeRule?: boolean })
  | undefined;

const VERBS: Record<string, string> = { POST: "Adding to", PATCH: "Updating", DELETE: "Deleting from" };
const METHODS: Record<string, string[]> = {
  POST: ["insert", "upsert", "upload"],
  PATCH: ["update"],
  DELETE: ["delete", "remove"],
};
const AUTH_CALLS: Record<string, string> = {
  signup: "signUp",
  token: "signInWithPassword",
  user: "updateUser",
};

// An author's own RAISE may borrow any code, so Postgres's refusals are known by their words.
const DENIED = /violates row-level security|permission denied for/;
const BAD_VALUE =
  /invalid input|malformed \w+ literal|value too long|out of range|numeric field overflow|invalid value|not recognized/;
const BROKEN =
  /does not exist|could not find|infinite recursion|is ambiguous|has no field|is of type|stack depth|division by zero|more than one row|does not match|control reached end|no unique or exclusion|cannot (insert|update|delete|cast|execute)|can only be updated|requires a WHERE|syntax error|failed to parse|could not (embed|choose)|not assigned yet|no destination/i;
/** No input, secret or outside host explains these. */
const MISTAKE =
  /ReferenceError: .*|\b(column|relation|function) \S+ .{0,60}does not exist|Could not find the .* in the schema cache|\w+ cannot be used in a synchronous context/;
/** These come of a mistake, unless a stand-in's value or a missing reply caused them. */
const SLIP =
  /(Cannot (read|destructure) propert|[\w.]+ is not (a function|iterable|defined)|supabase(Key|Url) is required).*/;

/** A key made of the file's name, "Señal año", or of its hash is the same only because the file is. */
const OF_THE_FILE = /se.{0,8}al.{0,5}a.{0,8}o|[\da-f]{32}/i;

const forRole = (advice: string): Ruling => ({ verdict: "fault", advice, mayBeRule: true, isForRole: true });

const misfit = (advice: string): Ruling => ({ verdict: "fault", advice, cause: "misfit" });

const fault = (advice: string, mayBeRule = false): Ruling => ({ verdict: "fault", advice, mayBeRule });

function wasTyped(value: unknown, { typed }: Facts): boolean {
  const text = String(value).toLowerCase();
  // An app may turn what was typed into a slug, a timestamp or cents.
  const isDerived = (entry: string) =>
    text === entry ||
    (entry.length > 4 && text.includes(entry.slice(0, 10))) ||
    Number(value) === Number(entry) * 100;
  return (
    value !== null && text !== "" && typed.some((entry) => entry !== "" && isDerived(entry.toLowerCase()))
  );
}

const valuesOf = ({ sent }: Exchange, columns: string[]): unknown[] =>
  sent.flatMap((row) => columns.filter((column) => column in row).map((column) => row[column]));

/** The row is the user's own as far as the policy looks, so what it lacks is a role or a standing. */
function onlyLacksRole({ columns }: Policy, { sent: [row = {}], userId }: Exchange): boolean {
  return columns.every(({ name, defaultsToUser }) => (name in row ? row[name] === userId : defaultsToUser));
}

async function denied(exchange: Exchange, facts: Facts): Promise<Ruling> {
  const { api, method, target, message, userId, wantsRows } = exchange;
  const table =
    /for (?:table|view) "?([^"\s]+)/.exec(message)?.[1] ?? (api === "storage" ? "objects" : target);
  const policies = await facts.catalog.policies(table, api === "rest" && table === target ? method : "POST");
  // Pages often ask before they know that nobody is signed in.
  if (!userId && facts.hasAccounts && !policies.some(({ namesVisitors }) => namesVisitors)) {
    return undefined;
  }
  const [, refusedFunction] = /permission denied for function (\S+)/.exec(message) ?? [];
  if (refusedFunction) {
    return fault(
      `The role may not run ${refusedFunction}. Grant it execute with db_migrate, or stop using the function.`,
    );
  }
  if (message.includes("permission denied")) {
    return fault(
      "The role has no grant for this. Add the policy that allows it with db_migrate, or stop sending it.",
    );
  }
  if (policies.length === 0) {
    return fault("No policy allows this. Add one with db_migrate, or do it in a trigger.");
  }
  const isOwnCall = api === "rpc" || table === target;
  if (
    facts.wasShown &&
    isOwnCall &&
    policies.some((policy) => onlyLacksRole(policy, exchange) && (!wantsRows || policy.columns.length === 0))
  ) {
    return facts.hasRole
      ? forRole(
          "The page offers it to this role, and no policy lets the role do it. Make the two name the same role.",
        )
      : { verdict: "notReached", advice: "It needs a role that a new user lacks." };
  }
  const read = policies.flatMap(({ columns }) => columns.map(({ name }) => name));
  if (facts.wasShown && valuesOf(exchange, read).some((value) => wasTyped(value, facts))) {
    return undefined;
  }
  const returning = wantsRows ? " With .select(), the new row must pass the select policy too." : "";
  return fault(
    `Send the columns that the policy checks, such as the owner, or give them defaults.${returning}`,
    facts.wasShown,
  );
}

async function failedCheck(exchange: Exchange, facts: Facts): Promise<Ruling> {
  const check = await facts.catalog.check(/check constraint "([^"]+)"/.exec(exchange.message)?.[1] ?? "");
  if (!check) {
    return undefined;
  }
  const isDirect = exchange.api === "rest" && exchange.message.includes(`"${exchange.target}"`);
  const values = isDirect ? valuesOf(exchange, check.columns) : [];
  const isChosen = (value: unknown) =>
    facts.chosen.some((choice) => choice.toLowerCase() === String(value).toLowerCase());
  const isList = check.columns.length === 1 && /= ANY \(/.test(check.definition);
  const isOwnOption = isList
    ? !values.some((value) => wasTyped(value, facts) || (value === "" && facts.leftBlank))
    : check.columns.length === 1 && values.some((value) => isChosen(value) && !wasTyped(value, facts));
  if (isOwnOption) {
    return misfit(`The app offers a value that the table refuses: ${check.definition}. Make the two agree.`);
  }
  if (!facts.leftBlank && check.columns.length === 1 && values.includes("")) {
    const column = (await facts.catalog.columns(exchange.target)).find(
      ({ name }) => name === check.columns[0],
    );
    const verdict = column?.isOptional ? "fault" : "warning";
    return { verdict, advice: "An empty field was sent as empty text. Require it, or send null." };
  }
  return facts.wasShown ? undefined : { verdict: "warning", advice: "The page doesn't tell the user." };
}

function changedNothing({ missed, wantsRows }: Exchange, policies: Policy[], facts: Facts): Ruling {
  if (missed === "no row of the user's") {
    return fault("The user has no such row, or can't read it. Create it at sign-up, or use upsert.");
  }
  if (missed === "another's row" && facts.hasRole) {
    return forRole(
      "The page offers it to this role, and no policy lets the role change another's row. Add one with db_migrate.",
    );
  }
  if (missed === "another's row") {
    return wantsRows
      ? undefined
      : { verdict: "warning", advice: "The row isn't the user's, and the page can't tell." };
  }
  if (policies.length === 0) {
    return fault("The row is the user's own, and no policy allows this. Add one with db_migrate.");
  }
  // A policy that reads a state, such as "still a draft", or only a role, is a rule if the page tells the user.
  const isRule = ({ columns }: Policy) => columns.length === 0 || columns.some(({ isId }) => !isId);
  return wantsRows && facts.wasShown && policies.some(isRule)
    ? undefined
    : fault(
        "The row is the user's own, and the policy leaves it out. Correct the policy with db_migrate.",
        true,
      );
}

/** A trigger sets what wasn't sent. The person can do nothing about either. */
function wasCounted(value: unknown, facts: Facts): boolean {
  const text = String(value).toLowerCase();
  // A phone number may be sent in another format, and a seat be chosen as "Seat 12".
  const isPhone = (entry: string) =>
    /^\+?\d{7,}$/.test(entry) && text.replace(/\D/g, "").endsWith(entry.slice(-7));
  const isChosen = facts.chosen.some((name) =>
    name
      .toLowerCase()
      .split(/[^\w-]+/)
      .includes(text),
  );
  const isEntered = wasTyped(value, facts) || /sample/.test(text) || facts.typed.some(isPhone) || isChosen;
  return value === undefined || (/\d/.test(text) && !isEntered);
}

/** A duplicate of what was typed is a rule. A clash with the row that the save was meant to replace is not. */
async function duplicate(exchange: Exchange, facts: Facts): Promise<Ruling> {
  const { message, isUpsert, target, method, userId, api } = exchange;
  const columns = await facts.catalog.keyColumns(/unique constraint "([^"]+)"/.exec(message)?.[1] ?? "");
  const values = valuesOf(exchange, columns);
  const isOwnRow = values.every((value) => value === userId);
  const isEdit = isUpsert
    ? isOwnRow || values.includes(userId)
    : isOwnRow && facts.editedTables.includes(target);
  if (api === "rest" && method === "POST" && columns.length > 0 && userId && isEdit) {
    return fault(
      `Only the first save works. Use upsert with { onConflict: "${columns}" }, or update the row.`,
    );
  }
  const number = numberColumnOf(target, columns);
  if (number && method === "POST" && api === "rest" && wasCounted(valuesOf(exchange, [number])[0], facts)) {
    const advice = `The app picks a "${number}" that is taken. A count of rows repeats itself after a delete, and for each user who sees only their own. Take it from a sequence.`;
    return { verdict: "fault", advice, cause: "takenNumber" };
  }
  return facts.wasShown ? undefined : { verdict: "warning", advice: "The page doesn't tell the user." };
}

async function sentEmptyFigure(exchange: Exchange, { catalog }: Facts): Promise<boolean> {
  const columns = exchange.api === "rest" ? await catalog.columns(exchange.target) : [];
  const figures = columns.flatMap(({ name, isOptional, isText }) => (isOptional && !isText ? [name] : []));
  return valuesOf(exchange, figures).includes("");
}

function functionRuling({ target, status, code, message, sent, userId }: Exchange, facts: Facts): Ruling {
  if (status === 404 && /not_available|NOT_FOUND/.test(code)) {
    return fault(
      `There is no such function. Write supabase/functions/${target}/index.ts, or remove the call.`,
    );
  }
  if (code === "BOOT_ERROR") {
    return fault("The function doesn't start.");
  }
  const { readsSecrets, throwsOwnErrors, reachedOutside, logged } = facts.functionNamed(target);
  const said = `${message}\n${logged}`;
  const hasOutsideCause = readsSecrets || reachedOutside;
  // Many functions take the user for granted, and a visitor who calls one is turned away by the error.
  const mayBeTurnedAway = facts.hasAccounts && !userId;
  const [mistake] = MISTAKE.exec(said) ?? (hasOutsideCause || mayBeTurnedAway ? null : SLIP.exec(said)) ?? [];
  if (status < 500) {
    return undefined;
  }
  if (mistake) {
    return fault(`It runs into this: ${mistake.slice(0, 200)}`, !MISTAKE.test(said));
  }
  if (hasOutsideCause) {
    return { verdict: "notReached", advice: "A check has no real secret or outside host." };
  }
  const hasInput = sent.some((row) => Object.keys(row).length > 0);
  return throwsOwnErrors || hasInput || mayBeTurnedAway
    ? {
        verdict: "warning",
        advice: `It answers ${status}. For a call that it turns down, answer 400 or 403.`,
      }
    : fault(`It answers ${status}, with no input, secret or outside host to blame.`, true);
}

async function databaseRuling(exchange: Exchange, facts: Facts): Promise<Ruling> {
  const { code, message, details, method, status } = exchange;
  const isExcused = facts.leftBlank && facts.wasShown;
  if (DENIED.test(message)) {
    return denied(exchange, facts);
  }
  if (message.includes("violates check constraint")) {
    return failedCheck(exchange, facts);
  }
  if (/violates (unique|exclusion) constraint/.test(message)) {
    return duplicate(exchange, facts);
  }
  if (message.includes("violates not-null")) {
    return isExcused ? undefined : fault("Send the column, give it a default, or let it be null.");
  }
  if (message.includes("violates foreign key")) {
    const isInUse = method === "DELETE" || message.startsWith("update or delete");
    const isRule =
      facts.wasShown &&
      (isInUse ? !facts.hasMoved : wasTyped(/=\((.*?)\)/.exec(details)?.[1] ?? "", facts) || isExcused);
    return isRule
      ? undefined
      : fault(
          isInUse
            ? "Other rows point at it. Cascade, or tell the user."
            : "The row that it points at doesn't exist.",
        );
  }
  if (BAD_VALUE.test(message)) {
    const value = /"([^"]*)"$/.exec(message)?.[1];
    if (/type (small|big)?int/.test(message) && /^-?\d+\.\d+$/.test(value ?? "")) {
      return fault("The column takes only whole numbers. Round the value, or make the column numeric.");
    }
    const isInput = value === undefined ? facts.wasShown : wasTyped(value, facts);
    return (isInput || isExcused) && !(value === "" && (await sentEmptyFigure(exchange, facts)))
      ? undefined
      : fault("The value doesn't fit its column. Send null for an empty field.");
  }
  const isRaised = code.startsWith("P0") || (code === "" && !BROKEN.test(message));
  if (!isRaised && (BROKEN.test(message) || /^(PGRST(?!116|103|30)|57014)/.test(code))) {
    return fault("The code and the schema disagree. Correct the code, or add a migration.");
  }
  if (code.startsWith("PGRST") || (!isRaised && status < 500 && facts.wasShown)) {
    return undefined;
  }
  return facts.wasShown
    ? undefined
    : fault("The database refuses it, and the page doesn't tell the user.", true);
}

async function storageRuling(exchange: Exchange, facts: Facts): Promise<Ruling> {
  const { message, status, replacesUpload } = exchange;
  if (/^Invalid key/.test(message)) {
    return misfit(
      "Storage refuses accents and many signs in a key. Make the key from a random id, and keep the file's name in a column.",
    );
  }
  if (/bucket not found/i.test(message)) {
    return fault(
      exchange.isForUpload
        ? "The file is in another bucket, or in a private one, which has no public addresses. Use createSignedUrl."
        : "Create the bucket with db_migrate.",
    );
  }
  if (exchange.isForUpload && /object not found/i.test(message)) {
    return fault(
      "The file that was uploaded doesn't come back. Ask for its key alone, in its own bucket, and let a select policy allow it.",
    );
  }
  if (
    replacesUpload &&
    (DENIED.test(message) || (/exists/.test(message) && !OF_THE_FILE.test(replacesUpload)))
  ) {
    return fault(
      "Only the first upload works, since the next gets the same key. Make the key from a random id, or send { upsert: true } and let select and update policies allow it.",
    );
  }
  return DENIED.test(message) ? denied(exchange, facts) : status >= 500 ? fault("") : undefined;
}

async function rulingOn(exchange: Exchange, facts: Facts): Promise<Ruling> {
  const { api, target, method, status, code, message, details, missed } = exchange;
  if (missed) {
    return changedNothing(exchange, await facts.catalog.policies(target, method), facts);
  }
  // The gate reports a seed or a migration that fails once, by its file.
  if (/^(seed|history)_failed$/.test(code)) {
    return undefined;
  }
  switch (api) {
    case "server":
      return fault(
        status >= 500 ? "" : "Nothing serves this address. Use the Supabase client, or add the handler.",
      );
    case "functions":
      return functionRuling(exchange, facts);
    case "storage":
      return storageRuling(exchange, facts);
    case "auth":
      if (code === "not_available") {
        return {
          verdict: "notReached",
          advice:
            "Phone, MFA and providers other than Google and GitHub need a connected Supabase project, and a check has none.",
        };
      }
      // A sign-up that a trigger refuses shows the user only that the database failed.
      return status === 500
        ? databaseRuling({ ...exchange, code: "", message: details || message }, facts)
        : undefined;
    default:
      return databaseRuling(exchange, facts);
  }
}

function subjectOf({ api, method, target }: Exchange): string {
  const subjects = {
    rest: `${VERBS[method] ?? "Reading"} "${target}"`,
    rpc: `Calling the database function "${target}"`,
    functions: `Calling the function "${target}"`,
    storage: `Using the bucket "${target}"`,
    auth: target === "signup" ? "Signing up" : `The request to /auth/v1/${target}`,
    server: `${method} ${target}`,
  };
  return subjects[api];
}

export async function judgeExchange(exchange: Exchange, facts: Facts): Promise<RequestProblem | undefined> {
  const ruling = await rulingOn(exchange, facts);
  if (!ruling) {
    return undefined;
  }
  const { api, method, target, status, code, message, details, missed } = exchange;
  const call: Call = {
    target: api === "auth" ? (AUTH_CALLS[target] ?? target) : target,
    methods: METHODS[method] ?? ["select"],
    columns: [...columnsIn(exchange.query), ...Object.keys(exchange.sent[0] ?? {})],
  };
  const outcome = missed ? "changes nothing" : ruling.verdict === "notReached" ? "was not reached" : "fails";
  const cause = api === "auth" ? details : message.replace(/: "[^"]*"$|(?<=^Invalid key).*/, "");
  return {
    verdict: ruling.verdict,
    signature: `request ${operationOf(exchange)} ${missed ?? code} ${api === "server" ? "" : generalised(cause)}`,
    message: `${subjectOf(exchange)} ${outcome}. ${ruling.advice}`.trim(),
    reply: missed ? `${status}, 0 rows` : [status, code, message, details].filter(Boolean).join(" "),
    call,
    unlessWorks: ruling.mayBeRule ? operationOf(exchange) : undefined,
    isForRole: ruling.isForRole,
    cause: MISFIT.test(code) ? "misfit" : ruling.cause,
  };
}
