// Finds the hooks that a component calls in some renders and not in others, which brings a React page down.
import type { Node } from "oxc-parser";
import type { LateHook } from "../builder.ts";
import { lineAt } from "../source-text.ts";
import { childrenOf, nameOf, walk } from "./syntax-tree.ts";
import { boundNames, findUses } from "./uses.ts";

const FUNCTION = /^(Arrow)?Function(Declaration|Expression)$/;
/** The first value that these give is replaced while the component is on the page. */
const CHANGING_HOOK = /^use(State|Reducer|Query|InfiniteQuery)$/;
const LOADING = /^(loading|pending)$|Loading$|Pending$/;

type Cause = Pick<LateHook, "cause" | "source">;

/** The nodes that run when this one does, without those of the functions that it only defines. */
function ownNodes(node: Node): Node[] {
  return FUNCTION.test(node.type) ? [] : [node, ...childrenOf(node).flatMap(ownNodes)];
}

function hookCalled(node: Node | null): string | undefined {
  const callee = node?.type === "CallExpression" ? node.callee : undefined;
  const isOfReact = callee?.type === "MemberExpression" && nameOf(callee.object) === "React";
  const name = callee ? nameOf(isOfReact ? callee.property : callee) : "";
  return /^use[A-Z]/.test(name) ? name : undefined;
}

/** The names that a statement takes from hooks, and that will have another value in a later render. */
function changingNames(statement: Node): Cause[] {
  return (statement.type === "VariableDeclaration" ? statement.declarations : []).flatMap(({ id, init }) => {
    const hook = hookCalled(init);
    const [state, setter] = id.type === "ArrayPattern" ? id.elements.map(boundNames) : [];
    // A state with no setter keeps its first value.
    const names = state ? (setter ? state : []) : boundNames(id);
    return names.flatMap((cause) =>
      hook && (CHANGING_HOOK.test(hook) || LOADING.test(cause)) ? [{ cause, source: hook }] : [],
    );
  });
}

function lateHooksOf(body: Node[], text: string): LateHook[] {
  const found: LateHook[] = [];
  const changing: Cause[] = [];
  const causes: Cause[] = [];
  for (const statement of body) {
    const nodes = changing.length > 0 ? ownNodes(statement) : [];
    for (const node of nodes) {
      const hook = hookCalled(node);
      found.push(
        ...(hook ? causes.map((cause) => ({ hook, ...cause, line: lineAt(text, node.start) })) : []),
      );
    }
    if (statement.type === "IfStatement" && nodes.some(({ type }) => type === "ReturnStatement")) {
      const { names } = findUses(statement.test);
      causes.push(...changing.filter(({ cause }) => names.has(cause)));
    }
    changing.push(...changingNames(statement));
  }
  return found;
}

/** The hooks that follow a return whose condition changes, in each function of a declaration. */
export function findLateHooks(declaration: Node, text: string): LateHook[] {
  const found: LateHook[] = [];
  walk(declaration, (node) => {
    const isBody = node.type === "BlockStatement";
    found.push(...(isBody ? lateHooksOf(node.body, text) : []));
    return !isBody;
  });
  return found;
}
