import { type Node, scanSync } from "libpg-query";
import { parses, splitStatements } from "./statements.ts";

/** A query or an expression of a function's body. An expression is parsed as `select <expression>`. */
export interface Piece {
  node: Node;
  text: string;
  /** The variables that get its value, such as `total` or `new.status`. */
  into: string[];
  /** It is the condition of an IF or a loop. */
  isTest: boolean;
}

type Token = { word: string; start: number; end: number };

const OPENS_BLOCK = /^(begin|atomic|declare|else|loop|exception)$/;
const TESTS = /^(if|elsif|elseif|while|when|case)$/;
const known = new Map<string, Piece[]>();

/**
 * The SQL in the body of a PL/pgSQL or SQL function, in every branch. The parser's own PL/pgSQL entry has no
 * catalog and gives up on variables of an app's types, so the body is cut at its keywords.
 */
export function piecesIn(body: string): Piece[] {
  if (known.size > 2000) {
    known.clear();
  }
  const pieces = known.get(body) ?? [...cut(body)];
  known.set(body, pieces);
  return pieces;
}

function* cut(body: string): Generator<Piece> {
  const bytes = Buffer.from(body);
  const textOf = (tokens: Token[]): string =>
    bytes.toString("utf8", tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0);
  const piece = (text: string, into: string[] = [], isTest = false): Piece[] => {
    const sql = [text, `select ${text}`].find(parses);
    return splitStatements(sql ?? "").map(({ node }) => ({ node, text, into, isTest }));
  };
  const rest = tokensOf(body);
  let isDeclaring = false;
  for (let first = rest[0]; first; first = rest[0]) {
    const { word } = first;
    if (OPENS_BLOCK.test(word) || word === "<<") {
      isDeclaring = word === "declare";
      rest.splice(0, word === "<<" ? 3 : 1);
    } else if (TESTS.test(word)) {
      rest.shift();
      const tokens = takeUntil(rest, /^(then|loop|when|;)$/);
      yield* piece(textOf(tokens), [], true);
    } else if (/^for(each)?$/.test(word)) {
      const [, ...variables] = takeUntil(rest, /^in$/);
      yield* piece(textOf(takeUntil(rest, /^loop$/)), namesOf(variables));
    } else {
      const tokens = takeUntil(rest, /^;$/);
      const words = tokens.map((token) => token.word);
      const sign = words.findIndex((each) => /^(:=|=|default)$/.test(each));
      const into = words.findIndex(
        (each, at) => each === "into" && !/insert|merge/.test(words[at - 1] ?? ""),
      );
      if (isDeclaring || sign === 1 || (sign === 3 && words[1] === ".")) {
        const target = tokens.slice(0, isDeclaring ? 1 : sign);
        yield* sign > 0 ? piece(textOf(tokens.slice(sign + 1)), namesOf(target)) : [];
      } else if (word === "return" || word === "perform") {
        const value = tokens.slice(/^(query|next)$/.test(words[1] ?? "") ? 2 : 1);
        yield* piece(textOf(value), word === "return" ? [word] : []);
      } else if (into > 0) {
        const start = into + (words[into + 1] === "strict" ? 2 : 1);
        let end = start + 1;
        while (/^[.,]$/.test(words[end] ?? "")) {
          end += 2;
        }
        const query = `${textOf(tokens.slice(0, into))} ${textOf(tokens.slice(end))}`;
        yield* piece(query, namesOf(tokens.slice(start, end)));
      } else if (!/^(end|raise|get|null|exit|continue|execute)$/.test(word)) {
        yield* piece(textOf(tokens));
      }
    }
  }
}

function tokensOf(body: string): Token[] {
  try {
    return scanSync(body)
      .tokens.filter(({ text }) => !/^(--|\/\*)/.test(text))
      .map(({ text, start, end }) => ({ word: text.toLowerCase(), start, end }));
  } catch {
    // A body that isn't SQL holds nothing to read.
    return [];
  }
}

/** Takes the tokens up to a word that is outside any brackets and CASE, and drops that word. */
function takeUntil(rest: Token[], last: RegExp): Token[] {
  let depth = 0;
  const end = rest.findIndex(({ word }) => {
    const isLast = last.test(word) && (depth <= 0 || word === ";");
    depth += Number(/^(\(|case)$/.test(word)) - Number(/^(\)|end)$/.test(word));
    return isLast;
  });
  const taken = rest.splice(0, end < 0 ? rest.length : end);
  // A CASE statement's first WHEN begins the next test.
  if (rest[0]?.word !== "when") {
    rest.shift();
  }
  return taken;
}

function namesOf(tokens: Token[]): string[] {
  return tokens
    .map(({ word }) => word.replaceAll('"', ""))
    .join("")
    .split(",");
}
