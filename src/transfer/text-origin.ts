// Follows the text of a clicked element back to where the code spells it. What needs running is not guessed.
import { posix } from "node:path";
import type { JSXElement, Node } from "@babel/types";
import { Script } from "./adopt/script-strings.ts";

export type Line = { file: string; line: number };
export type Range = { path: string; start: number; end: number };
/** What one child or attribute can show. `hasData`: it can also show something that is not written in the code. */
export type Origin = { written: Range[]; hasData: boolean };

type Module = { path: string; body: Node[]; parents: Map<Node, Node> };
type Written<Kind = Node> = { module: Module; node: Kind };
/** An element stands for its props too. */
type Value = Written | "data";

const MAX_STEPS = 5000;
const MAX_DEPTH = 40;
const ENDINGS = ["", ".ts", ".tsx", ".js", ".jsx", "/index.ts", "/index.tsx", "/index.js"];
const SCRIPT = /\.[cm]?[jt]sx?$/;
const GIVES_SAME_ITEMS = /^(filter|slice|sort|toSorted|reverse|toReversed)$/;

const isComponent = ({ openingElement: { name } }: JSXElement) =>
  name.type !== "JSXIdentifier" || /^[A-Z]/.test(name.name);

function nameOf(node: Node): string {
  return "name" in node ? String(node.name) : "value" in node ? String(node.value) : "";
}

function methodCall(node: Node | undefined): { list: Node; method: string } | undefined {
  const isCall = node?.type === "CallExpression" || node?.type === "OptionalCallExpression";
  const callee = isCall ? node.callee : undefined;
  const isMember = callee?.type === "MemberExpression" || callee?.type === "OptionalMemberExpression";
  return isMember && !callee.computed ? { list: callee.object, method: nameOf(callee.property) } : undefined;
}

/** The keys that lead from a pattern's value to `name`. An unknown key is undefined. */
function keysTo(name: string, pattern: Node | null): (string | undefined)[] | undefined {
  if (pattern?.type === "Identifier") {
    return pattern.name === name ? [] : undefined;
  }
  if (pattern?.type === "AssignmentPattern" || pattern?.type === "RestElement") {
    return keysTo(name, pattern.type === "RestElement" ? pattern.argument : pattern.left);
  }
  const parts: (Node | null)[] =
    pattern?.type === "ObjectPattern"
      ? pattern.properties
      : pattern?.type === "ArrayPattern"
        ? pattern.elements
        : [];
  for (const [index, part] of parts.entries()) {
    const rest = keysTo(name, part?.type === "ObjectProperty" ? part.value : part);
    if (rest && part?.type === "ObjectProperty") {
      return [part.computed ? undefined : nameOf(part.key), ...rest];
    }
    if (rest) {
      return part?.type === "RestElement" ? rest : [String(index), ...rest];
    }
  }
  return undefined;
}

function* ancestorsOf({ module, node }: Written): Generator<Node> {
  for (let parent = module.parents.get(node); parent; parent = module.parents.get(parent)) {
    yield parent;
  }
}

export class TextOrigins {
  readonly #read: (path: string) => string | undefined;
  readonly #within: Line[];
  readonly #modules = new Map<string, Module | undefined>();
  #steps = 0;
  #depth = 0;

  /** `within` is where the elements around the clicked one are written, nearest first. */
  constructor(read: (path: string) => string | undefined, within: Line[]) {
    this.#read = read;
    this.#within = within;
  }

  /** For each element of that line that may be the clicked one, what its children show, and what its attributes do. */
  at(place: Line, tag: string | undefined): { children: Origin[]; attributes: Origin[] }[] {
    const mayBeClicked = ({ node }: Written<JSXElement>) =>
      !tag || isComponent(node) || nameOf(node.openingElement.name) === tag;
    const onLine = this.#elementsAt(place);
    // Where only some tags carry their line, the line is that of an element further out.
    const candidates = onLine.some(mayBeClicked)
      ? onLine
      : this.#elementsIn(place.file).filter((inner) =>
          ancestorsOf(inner).some((outer) => onLine.some(({ node }) => node === outer)),
        );
    return candidates.filter(mayBeClicked).map(({ module, node }) => ({
      children:
        node.children.length > 0
          ? node.children.map((child) => originOf(this.#valuesOf(module, child)))
          : [originOf(isComponent(node) ? [] : this.#member({ module, node }, "children"))],
      attributes: (isComponent(node) ? node.openingElement.attributes : []).map((attribute) =>
        originOf(attribute.type === "JSXAttribute" ? this.#valuesOf(module, attribute.value) : []),
      ),
    }));
  }

  #module(path: string): Module | undefined {
    if (!this.#modules.has(path)) {
      const source = SCRIPT.test(path) ? this.#read(path) : undefined;
      this.#modules.set(path, source ? parsed(path, source) : undefined);
    }
    return this.#modules.get(path);
  }

  #elementsIn(path: string): Written<JSXElement>[] {
    const module = this.#module(path);
    return module
      ? [...module.parents.keys()].flatMap((node) => (node.type === "JSXElement" ? [{ module, node }] : []))
      : [];
  }

  #elementsAt({ file, line }: Line): Written<JSXElement>[] {
    return this.#elementsIn(file).filter(({ node }) => node.loc?.start.line === line);
  }

  #valuesOf(module: Module, node: Node | null | undefined): Value[] {
    this.#steps += 1;
    if (this.#steps > MAX_STEPS || this.#depth > MAX_DEPTH) {
      return ["data"];
    }
    this.#depth += 1;
    const values = node ? this.#evaluate(module, node) : [];
    this.#depth -= 1;
    return values;
  }

  #evaluate(module: Module, node: Node): Value[] {
    const of = (...nodes: Node[]) => nodes.flatMap((each) => this.#valuesOf(module, each));
    switch (node.type) {
      case "StringLiteral":
      case "NullLiteral":
      case "BooleanLiteral":
      case "JSXText":
      case "JSXElement":
      case "JSXEmptyExpression":
      case "ArrayExpression":
      case "ObjectExpression":
        return [{ module, node }];
      case "TemplateLiteral":
        return node.expressions.length === 0 ? [{ module, node }] : ["data"];
      case "JSXFragment":
        return of(...node.children);
      case "JSXExpressionContainer":
      case "ParenthesizedExpression":
      case "TSAsExpression":
      case "TSSatisfiesExpression":
      case "TSNonNullExpression":
        return of(node.expression);
      case "ConditionalExpression":
        return of(node.consequent, node.alternate);
      case "LogicalExpression":
        return node.operator === "&&" ? of(node.right) : of(node.left, node.right);
      case "OptionalMemberExpression":
      case "MemberExpression": {
        const key =
          !node.computed || /^(String|Numeric)Literal$/.test(node.property.type)
            ? nameOf(node.property)
            : undefined;
        return of(node.object).flatMap((value) => this.#member(value, key));
      }
      case "OptionalCallExpression":
      case "CallExpression": {
        const call = methodCall(node);
        return call && GIVES_SAME_ITEMS.test(call.method) ? of(call.list) : ["data"];
      }
      case "Identifier":
        return node.name === "undefined" ? [] : this.#named(node.name, { module, node });
      default:
        return ["data"];
    }
  }

  /** With no key, any member. */
  #member(value: Value, key: string | undefined): Value[] {
    if (value === "data") {
      return [value];
    }
    const { module, node } = value;
    const spread = (argument: Node, wanted: string | undefined) =>
      this.#depth > MAX_DEPTH
        ? ["data" as const]
        : this.#deeper(() => this.#valuesOf(module, argument).flatMap((each) => this.#member(each, wanted)));
    const isWanted = (name: string) => key === undefined || name === key;
    if (node.type === "ArrayExpression") {
      const hasSpread = node.elements.some((item) => item?.type === "SpreadElement");
      return node.elements.flatMap((item, index) => {
        if (item?.type === "SpreadElement") {
          return spread(item.argument, undefined);
        }
        return hasSpread || isWanted(String(index)) ? this.#valuesOf(module, item) : [];
      });
    }
    if (node.type === "ObjectExpression") {
      return node.properties.flatMap((entry) => {
        if (entry.type === "SpreadElement") {
          return spread(entry.argument, key);
        }
        return entry.computed || isWanted(nameOf(entry.key))
          ? this.#valuesOf(module, entry.type === "ObjectProperty" ? entry.value : entry)
          : [];
      });
    }
    if (node.type !== "JSXElement") {
      return ["data"];
    }
    if (key === "children" && node.children.length > 0) {
      return node.children.flatMap((child) => this.#valuesOf(module, child));
    }
    return node.openingElement.attributes.flatMap((attribute) => {
      if (attribute.type === "JSXSpreadAttribute") {
        return spread(attribute.argument, key);
      }
      return isWanted(nameOf(attribute.name)) ? this.#valuesOf(module, attribute.value) : [];
    });
  }

  #deeper(find: () => Value[]): Value[] {
    this.#depth += 1;
    const values = find();
    this.#depth -= 1;
    return values;
  }

  #following(keys: (string | undefined)[], from: Value[]): Value[] {
    return keys.reduce((values, key) => values.flatMap((value) => this.#member(value, key)), from);
  }

  #named(name: string, use: Written): Value[] {
    const { module } = use;
    for (const scope of ancestorsOf(use)) {
      for (const [index, parameter] of ("params" in scope ? (scope.params as Node[]) : []).entries()) {
        const keys = keysTo(name, parameter);
        if (keys) {
          return index === 0 ? this.#following(keys, this.#firstArgument({ module, node: scope })) : ["data"];
        }
      }
      const isBlock = scope.type === "BlockStatement" || scope.type === "Program";
      const loopHead = scope.type === "ForOfStatement" ? [scope.left] : [];
      const declared = this.#declared(name, module, isBlock ? scope.body : loopHead);
      if (declared) {
        return declared;
      }
    }
    return ["data"];
  }

  #declared(name: string, module: Module, statements: Node[]): Value[] | undefined {
    for (const outer of statements) {
      const statement = outer.type === "ExportNamedDeclaration" ? outer.declaration : outer;
      if (statement?.type === "VariableDeclaration") {
        for (const { id, init } of statement.declarations) {
          const keys = keysTo(name, id);
          if (keys) {
            const isFixed = statement.kind === "const" && init;
            return isFixed ? this.#following(keys, this.#valuesOf(module, init)) : ["data"];
          }
        }
      } else if (statement?.type === "ImportDeclaration") {
        const specifier = statement.specifiers.find(({ local }) => local.name === name);
        if (specifier) {
          const other = this.#imported(statement.source.value, module);
          const isNamed = other && specifier.type === "ImportSpecifier";
          const own = other?.body.filter(({ type }) => type !== "ImportDeclaration") ?? [];
          return (isNamed && this.#declared(nameOf(specifier.imported), other, own)) || ["data"];
        }
      }
    }
    return undefined;
  }

  #imported(specifier: string, from: Module): Module | undefined {
    const bases = specifier.startsWith(".")
      ? [posix.join(posix.dirname(from.path), specifier)]
      : ["src/", ""].map((root) => specifier.replace(/^[@~]\//, root));
    return bases.flatMap((base) => ENDINGS.flatMap((ending) => this.#module(base + ending) ?? []))[0];
  }

  /** The items of the list that a function is mapped over, or the element that uses it as a component. */
  #firstArgument(callback: Written): Value[] {
    const { module, node } = callback;
    const call = methodCall(module.parents.get(node));
    if (call?.method === "map") {
      return this.#following([undefined], this.#valuesOf(module, call.list));
    }
    const holder = ancestorsOf(callback).find(({ type }) => type !== "CallExpression");
    const named = node.type === "FunctionDeclaration" ? node : holder;
    const name = named && "id" in named && named.id ? nameOf(named.id as Node) : undefined;
    const uses = this.#within.map((place) =>
      this.#elementsAt(place).filter((element) => nameOf(element.node.openingElement.name) === name),
    );
    return uses.find((elements) => elements.length > 0) ?? ["data"];
  }
}

function parsed(path: string, source: string): Module {
  const { nodes } = new Script(path, source);
  const program = nodes[0]?.node;
  const parents = new Map(nodes.flatMap(({ node, parent }) => (parent ? [[node, parent] as const] : [])));
  return { path, body: program?.type === "Program" ? program.body : [], parents };
}

function originOf(values: Value[]): Origin {
  const written = values.flatMap((value) =>
    value !== "data" && /^(StringLiteral|TemplateLiteral|JSXText)$/.test(value.node.type)
      ? [{ path: value.module.path, start: value.node.start ?? 0, end: value.node.end ?? 0 }]
      : [],
  );
  return { written, hasData: values.includes("data") };
}
