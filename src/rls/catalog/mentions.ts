import { TOKEN_HOOK } from "../names.ts";
import type { Catalog, Relation, Routine } from "./catalog.ts";

const NAME = String.raw`(?:"(?:[^"]|"")+"|[\p{L}_][\p{L}\p{N}_$]*)`;
const WORD = new RegExp(NAME, "gu");
const CALL = new RegExp(String.raw`(${NAME})\s*\(`, "gu");
const SOURCE = new RegExp(
  String.raw`(?:\b(?:from|join|update|into|table|truncate|using|only)\b|,)(?=[\s(]*(?:(${NAME})\.)?(${NAME})(?![.\p{L}\p{N}_]))`,
  "giu",
);

/** Some SQL, with all the functions and views that it uses in turn. */
export interface Closure {
  text: string;
  words: Set<string>;
  tables: Relation[];
  routines: Routine[];
  /** It builds statements at run time, so it may use any table. */
  dynamic: boolean;
}

export function wordsIn(text: string): Set<string> {
  return new Set((text.match(WORD) ?? []).map(unquote));
}

/** String and number constants, with the members of array constants. */
export function literalsIn(text: string): string[] {
  const strings = [...text.matchAll(/'((?:[^']|'')*)'/g)].map(
    (match) => match[1]?.replaceAll("''", "'") ?? "",
  );
  const members = strings.flatMap(
    (value) => /^\{([^:]*)\}$/.exec(value)?.[1]?.replaceAll('"', "").split(",") ?? [],
  );
  const numbers = text.replace(/'(?:[^']|'')*'/g, "").match(/(?<![\w$.])\d+(\.\d+)?/g) ?? [];
  return [...new Set([...strings, ...members, ...numbers])].filter((value) => value.length <= 200);
}

/**
 * Finds what SQL text may use. Postgres records no dependencies for a function's body, so this goes by name.
 * It only chooses what to probe: a match too many costs time, not a verdict.
 */
export class Mentions {
  readonly #relations: Map<string, Relation[]>;
  readonly #routines: Map<string, Routine[]>;
  readonly #closures = new Map<string, Closure>();

  /** The function that adds claims to access tokens, if the app has one. */
  readonly tokenHook: Routine | undefined;

  constructor(catalog: Catalog) {
    this.tokenHook = catalog.routines.find(
      ({ name, returns, parameters }) =>
        TOKEN_HOOK.test(name) && returns === "jsonb" && parameters.length === 1,
    );
    this.#relations = Map.groupBy(catalog.relations, (relation) => relation.name);
    this.#routines = Map.groupBy(catalog.routines, (routine) => routine.name);
  }

  relationsIn(text: string): Relation[] {
    return [...text.matchAll(SOURCE)].flatMap(([, schema, name = ""]) => {
      const named = this.#relations.get(unquote(name)) ?? [];
      if (schema) {
        return named.filter((relation) => relation.label === `${unquote(schema)}.${relation.name}`);
      }
      const own = named.filter((relation) => !relation.platform);
      return own.length > 0 ? own : named;
    });
  }

  routinesIn(text: string): Routine[] {
    return [...text.matchAll(CALL)].flatMap(([, name = ""]) => this.#routines.get(unquote(name)) ?? []);
  }

  closure(start: string): Closure {
    const known = this.#closures.get(start);
    if (known) {
      return known;
    }
    const texts = new Set([start]);
    const relations = new Set<Relation>();
    const routines = new Set<Routine>();
    for (const text of texts) {
      if (this.tokenHook && text.includes("auth.jwt()")) {
        texts.add(withoutComments(this.tokenHook.body));
      }
      for (const relation of this.relationsIn(text)) {
        relations.add(relation);
        texts.add(relation.definition);
      }
      for (const routine of this.routinesIn(text)) {
        routines.add(routine);
        texts.add(withoutComments(routine.body));
      }
    }
    const text = [...texts].join("\n");
    const closure: Closure = {
      text,
      words: wordsIn(text),
      tables: [...relations].filter((relation) => relation.kind === "table"),
      routines: [...routines],
      dynamic: /\bexecute\s+(?!function|procedure)|\b\w+_to_xml/i.test(text),
    };
    this.#closures.set(start, closure);
    return closure;
  }

  ofPolicies(relation: Relation): Closure {
    return this.closure(relation.policies.map((policy) => policy.text).join("\n"));
  }

  ofTriggers(relation: Relation): Closure {
    return this.closure(relation.triggers.join("\n"));
  }

  ofRoutine(routine: Routine): Closure {
    return this.closure(withoutComments(routine.body));
  }
}

export function withoutComments(body: string): string {
  return body.replace(/('(?:[^']|'')*')|--.*|\/\*[\s\S]*?\*\//g, "$1");
}

function unquote(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name.toLowerCase();
}
