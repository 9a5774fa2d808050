import { type AssignmentExpression, type CallExpression, type Node, parseSync, Visitor } from "oxc-parser";
import { isSecretField, squeezed } from "../names.ts";
import type { SourceFile } from "../schemas.ts";
import type { Operation } from "../sql/openings.ts";
import { lineAfter } from "../sql/statements.ts";
import { type AppQuery, type AppUse, isCallersId, KEEPS_STAFF_SESSION, USER } from "./queries.ts";

const TABLE_CALLS: Record<string, Operation[]> = {
  select: ["read"],
  insert: ["insert"],
  upsert: ["insert", "update"],
  update: ["update"],
  delete: ["delete"],
};
const BUCKET_CALLS: Record<string, Operation[]> = {
  upload: ["insert"],
  update: ["update"],
  move: ["update"],
  remove: ["delete"],
  download: ["read"],
  list: ["read"],
  createSignedUrl: ["read"],
  createSignedUrls: ["read"],
};

const MARKUP = /\.(vue|svelte)$/;
const SERVICE_KEY = /service_?(role|key)|SUPABASE_SECRET/i;

type Call = { method: string; args: Node[]; start: number };
type Chain = { receiver: Node; calls: Call[] };
type Caller = "user" | "server";

/**
 * Reads the calls without running any code. Code that makes none says nothing of what the app needs. Only the
 * shadow's process loads this, since the parser is native.
 */
export function readAppUse(files: SourceFile[]): AppUse | undefined {
  const scripts = files.map((file) => new Script(file)).map((script) => script.orItsCalls());
  const queries = scripts.flatMap((script) => script.queries("user"));
  const serverQueries = scripts.flatMap((script) => script.queries("server"));
  const edits = scripts.flatMap((script) => script.edits());
  const signsIn = files.some(({ text }) =>
    /\.auth\s*\.(sign(In|Up)|verifyOtp|setSession)|<Auth\b/.test(text),
  );
  const signsUp = files.some(({ text }) => /\.auth\s*\.signUp\b/.test(text));
  const admitsStaffItself = files.some(({ text }) => KEEPS_STAFF_SESSION.test(text));
  const secretHolders = files.flatMap(({ text }) => secretHoldersIn(text));
  return queries.length + serverQueries.length > 0
    ? { queries, serverQueries, edits, signsIn, signsUp, admitsStaffItself, secretHolders }
    : undefined;
}

function secretHoldersIn(text: string): string[] {
  const declared = [...text.matchAll(/\b(\w+)\??\s*[:=]?\s*\{([^{}]*)\}/g)];
  const read = [...text.matchAll(/\b(\w+)\??\.(?=(\w+))/g)];
  return [
    ...declared.filter(([, , fields]) => fields?.match(/\w+(?=\??\s*:)/g)?.some(isSecretField)),
    ...read.filter(([, , field = ""]) => isSecretField(field)),
  ].map(([, holder = ""]) => squeezed(holder));
}

/** A script of only the calls in a text, each on its line, and with nothing known of what it sends. */
function callsAlone(text: string): string {
  const start = String.raw`(?<start>\b\w+(?:\s*\.storage)?\s*\.(?:from|rpc)\(\s*['"][\w-]+['"])`;
  const next = String.raw`(?<method>\s*\)\s*\.\w+\()(?<columns>\s*['"\x60][\w\s*,:!()]+['"\x60])?`;
  let script = "";
  let end = 0;
  for (const { 0: call, index, groups = {} } of text.matchAll(new RegExp(`${start}(?:${next})?`, "g"))) {
    script += text.slice(end, index).replace(/[^\n]/g, "");
    script += `${groups.start}${groups.method ?? ", "}${groups.columns ?? "unknown"});`;
    end = index + call.length;
  }
  return script;
}

class Script {
  readonly #file: SourceFile;
  readonly #calls: CallExpression[] = [];
  readonly #variables: { name: string; value: Node }[] = [];
  readonly #functions: Node[] = [];
  readonly #assignments: AssignmentExpression[] = [];
  readonly #isUnparsed: boolean;

  constructor(file: SourceFile) {
    this.#file = file;
    const isMarkup = MARKUP.test(file.name);
    // Blanks keep the offsets of a component's scripts.
    const outside = /(?<=^|<\/script>)[\s\S]*?(<script\b[^>]*>|$)|<\/script>/g;
    const text = isMarkup ? file.text.replace(outside, (markup) => markup.replace(/[^\n]/g, " ")) : file.text;
    const lang = isMarkup || /\.[cm]?ts$/.test(file.name) ? "ts" : "tsx";
    const { program, errors } = parseSync(file.name, text, { lang });
    this.#isUnparsed = errors.length > 0 && program.body.length === 0;
    new Visitor({
      CallExpression: (call) => void this.#calls.push(call),
      ArrowFunctionExpression: (node) => void this.#functions.push(node),
      FunctionDeclaration: (node) => void this.#functions.push(node),
      AssignmentExpression: (assignment) => void this.#assignments.push(assignment),
      VariableDeclarator: ({ id, init }) => {
        this.#variables.push(...(id.type === "Identifier" && init ? [{ name: id.name, value: init }] : []));
      },
    }).visit(program);
  }

  /** A file with a slip in it will be mended, and then needs what it asks for. */
  orItsCalls(): Script {
    const { name, text } = this.#file;
    const isMarkup = MARKUP.test(name);
    return this.#isUnparsed
      ? new Script({ name, text: `${isMarkup ? "<script>" : ""}${callsAlone(text)}` })
      : this;
  }

  queries(caller: Caller): AppQuery[] {
    // A chain's outermost call is visited first, and has all of it.
    const chains = new Map<number, Chain>();
    for (const call of this.#calls) {
      const chain = this.#chainOf(call);
      if (chain?.calls[0] && !chains.has(chain.calls[0].start)) {
        chains.set(chain.calls[0].start, chain);
      }
    }
    return [...chains.values()]
      .filter(({ receiver }) => this.#callerOf(receiver) === caller)
      .flatMap(({ receiver, calls }) => this.#queriesOf(calls, /storage$/.test(this.#source(receiver))));
  }

  edits(): AppUse["edits"] {
    return this.#calls.flatMap((call) => {
      const callee = /\b(update|save|edit)[A-Z]\w*(?=(\.mutate(Async)?)?$)/.exec(
        this.#source(call.callee),
      )?.[0];
      const given = callee ? call.arguments.map((argument) => this.#fieldsOf(argument)) : [];
      const fields = given.flatMap((each) => Object.keys(each ?? {}));
      return callee ? [{ place: this.#file.name, callee, fields }] : [];
    });
  }

  /** By the key that the client was made with. Where that is out of sight, by its name or by the file's only key. */
  #callerOf(receiver: Node): Caller {
    const isStorage = receiver.type === "MemberExpression" && this.#source(receiver.property) === "storage";
    const client = this.#resolved(isStorage ? receiver.object : receiver);
    const [, key, options] = client?.type === "CallExpression" ? client.arguments : [];
    const { text } = this.#file;
    const hasServiceKey = key
      ? SERVICE_KEY.test(this.#source(key) + this.#valueOf(key)) &&
        !/authorization/i.test(this.#valueOf(options))
      : /admin|service/i.test(this.#source(receiver)) ||
        (SERVICE_KEY.test(text) && !/ANON_KEY|PUBLISHABLE_KEY|integrations\/supabase/.test(text));
    return hasServiceKey ? "server" : "user";
  }

  #chainOf(outermost: CallExpression): Chain | undefined {
    const calls: Call[] = [];
    for (let node = bare(outermost); node.type === "CallExpression"; ) {
      const callee = bare(node.callee);
      if (callee.type !== "MemberExpression" || callee.property.type !== "Identifier") {
        return undefined;
      }
      calls.unshift({ method: callee.property.name, args: node.arguments, start: callee.property.start });
      if (/^(from|rpc)$/.test(callee.property.name)) {
        return { receiver: bare(callee.object), calls };
      }
      node = bare(callee.object);
    }
    return undefined;
  }

  #queriesOf([first, second, ...rest]: Call[], isStorage: boolean): AppQuery[] {
    if (!first) {
      return [];
    }
    const target = this.#resolved(first.args[0]);
    const plain = {
      place: `${this.#file.name}:${lineAfter(this.#file.text.slice(0, first.start))}`,
      name: target?.type === "Literal" ? `${target.value}` : undefined,
      filters: {},
      values: {},
      ...(this.#followsSignUp(first.start) && { followsSignUp: true }),
    };
    if (first.method === "rpc") {
      return [{ ...plain, kind: "function", operation: "read", values: this.#fieldsOf(first.args[1]) }];
    }
    const operations = (isStorage ? BUCKET_CALLS : TABLE_CALLS)[second?.method ?? ""];
    if (!second || !Array.isArray(operations)) {
      return [];
    }
    if (isStorage) {
      const path = this.#pathOf(second.args[0]);
      const replaces = second.method === "upload" && this.#fieldsOf(second.args[2])?.upsert === "true";
      const all = replaces ? [...operations, "update" as const] : operations;
      const lists = second.method === "list" && { lists: true };
      return all.map((operation) => ({ ...plain, kind: "bucket", operation, path, ...lists }));
    }
    const filters: Record<string, string> = Object.assign({}, ...rest.map((call) => this.#filtersOf(call)));
    const values = /insert|upsert|update/.test(second.method) ? this.#fieldsOf(second.args[0]) : {};
    const selected = [second, ...rest].find(({ method }) => method === "select")?.args[0];
    const embedded = [...this.#source(this.#resolved(selected)).matchAll(/(\w+)(?:!\w+)*\s*\(/g)];
    const alsoReads = second.method !== "insert" || rest.some(({ method }) => method === "select");
    const own = second.method === "upsert" ? { ...values, ...filters } : filters;
    return [
      ...operations.map(
        (operation): AppQuery => ({ ...plain, kind: "table", operation, filters: own, values, alsoReads }),
      ),
      ...embedded.map(([, name]): AppQuery => ({ ...plain, kind: "table", operation: "read", name })),
    ];
  }

  #followsSignUp(at: number): boolean {
    const own = this.#functions.findLast(({ start, end }) => start < at && at < end);
    return !!own && /\.auth\s*\.signUp\(/.test(this.#file.text.slice(own.start, at));
  }

  #filtersOf({ method, args: [column, value] }: Call): Record<string, string> {
    if (method === "match") {
      return this.#fieldsOf(column) ?? {};
    }
    const isNamed = /^(eq|in)$/.test(method) && column?.type === "Literal";
    return isNamed ? { [`${column.value}`]: this.#valueOf(value) } : {};
  }

  /** The fields of an object, of a list's first, or of what `map` makes. */
  #fieldsOf(given: Node | undefined): Record<string, string> | undefined {
    const node = this.#resolved(given);
    if (node?.type === "ArrayExpression") {
      return this.#fieldsOf(node.elements[0] ?? undefined);
    }
    if (node?.type === "ConditionalExpression") {
      return eitherOf(this.#fieldsOf(node.consequent), this.#fieldsOf(node.alternate));
    }
    const [callback] = node?.type === "CallExpression" ? node.arguments : [];
    if (callback?.type === "ArrowFunctionExpression") {
      return this.#fieldsOf(callback.body);
    }
    if (node?.type !== "ObjectExpression") {
      return undefined;
    }
    const fields = node.properties.map((field) =>
      field.type === "SpreadElement"
        ? this.#fieldsOf(field.argument)
        : { [this.#source(field.key).replace(/['"]/g, "")]: this.#valueOf(field.value) },
    );
    const all = [...fields, ...this.#addedTo(given, node)];
    return all.includes(undefined) ? undefined : Object.assign({}, ...all);
  }

  /** The fields that a variable's object is given between its declaration and this use. */
  #addedTo(use: Node | undefined, object: Node): (Record<string, string> | undefined)[] {
    const variable = use && bare(use);
    return this.#assignments.flatMap(({ left, right, start }) => {
      const holder = left.type === "MemberExpression" ? bare(left.object) : left;
      const isBetween = variable?.type === "Identifier" && object.end <= start && start < variable.start;
      if (!isBetween || this.#source(holder) !== variable.name) {
        return [];
      }
      const isNamed = left.type === "MemberExpression" && !left.computed;
      return [isNamed ? { [this.#source(left.property)]: this.#valueOf(right) } : undefined];
    });
  }

  #pathOf(given: Node | undefined): string {
    const node = this.#resolved(given);
    if (node?.type === "TemplateLiteral") {
      const parts = node.expressions.map((part) => this.#pathOf(part));
      return node.quasis.map(({ value }, place) => value.raw + (parts[place] ?? "")).join("");
    }
    if (node?.type === "BinaryExpression") {
      return this.#pathOf(node.left) + this.#pathOf(node.right);
    }
    const source = this.#source(node);
    // Unlike in a filter, a bare `userId` in a path is all but always the uploader's.
    const isUser = isCallersId(source) || /^(user_?id|uid)$/i.test(source);
    return node?.type === "Literal" ? `${node.value}` : isUser ? USER : "x";
  }

  /** A variable that is assigned again may hold anything, so it stands for itself. */
  #valueOf(node: Node | undefined): string {
    const given = this.#source(node && bare(node));
    const value = this.#resolved(node);
    const isReassigned = this.#assignments.some(
      ({ left, start }) =>
        this.#source(left) === given && start >= (value?.end ?? 0) && start < (node?.start ?? 0),
    );
    return isReassigned ? given : this.#source(value);
  }

  /** A variable stands for what the nearest declaration above gave it. */
  #resolved(given: Node | undefined): Node | undefined {
    const node = given && bare(given);
    const declared =
      node?.type === "Identifier" &&
      this.#variables.findLast(({ name, value }) => name === node.name && value.end <= node.start);
    return declared ? this.#resolved(declared.value) : node;
  }

  #source(node: Node | undefined): string {
    return node ? this.#file.text.slice(node.start, node.end) : "";
  }
}

/** A field on which the two differ may hold anything. */
function eitherOf(one: AppQuery["values"], other: AppQuery["values"]): AppQuery["values"] {
  const names = Object.keys({ ...one, ...other });
  const agreed = (name: string): string => (one?.[name] === other?.[name] && one?.[name]) || "unknown";
  return one && other && Object.fromEntries(names.map((name) => [name, agreed(name)]));
}

function bare(node: Node): Node {
  const isWrapper =
    node.type === "ParenthesizedExpression" ||
    node.type === "TSAsExpression" ||
    node.type === "TSSatisfiesExpression" ||
    node.type === "TSNonNullExpression" ||
    node.type === "ChainExpression";
  return isWrapper ? bare(node.expression) : node;
}
