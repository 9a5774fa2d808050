// A form that gained a field, or a button that moved into another box, has another key. It is still held to what it did.
import { sparseVariants } from "./forms.ts";
import { addMove, type Draft, type Graph, hasSaved, type Move, pathTo } from "./graph.ts";
import { editingKey, general, isForm, type Offer } from "./offers.ts";

const plainKey = (key: string): string =>
  key.endsWith(editingKey("")) ? key.slice(0, -editingKey("").length) : key;

/** Whether it is written in the same file, and has the same name or most of the fields that were filled in. */
function succeeds({ target }: Offer, { kind, name, files, trace }: Move): boolean {
  const isNear = target.places.slice(0, 3).some(({ file }) => !file.includes("/ui/") && files.includes(file));
  if (!isForm(target)) {
    return (
      kind === "control" && isNear && !name.startsWith("unnamed") && general(name) === general(target.name)
    );
  }
  const filled = (trace?.steps ?? []).flatMap((step) => ("fill" in step ? [step.fill] : []));
  const kept = filled.filter((field) => target.fields.some((other) => other.name === field));
  const isAlike =
    kept.length * 2 > filled.length ||
    (target.submits[0]?.name === name && kept.length * 2 >= filled.length - 1);
  return kind === "form" && isNear && isAlike;
}

function inherit(graph: Graph, old: string, { key, target }: Offer): void {
  const [main] = isForm(target) ? [...target.submits, ...target.fields] : [target];
  const added: Draft[] = [];
  for (const move of graph.moves.filter((one) => plainKey(one.key) === old)) {
    const { id: _id, status: _status, trace, variant, ...draft } = move;
    const isPlain = variant?.fills === "all" && variant.choice === 0 && !move.attempt && trace;
    const renamed = { key: move.key === old ? key : editingKey(key), name: main?.name ?? "" };
    const submit =
      isForm(target) && variant?.submit?.name === move.name ? target.submits[0] : variant?.submit;
    Object.assign(move, renamed, variant && { variant: { ...variant, submit } });
    // A new field may be one that can be left empty.
    for (const sparse of isForm(target) && isPlain && hasSaved(move) ? sparseVariants(target, submit) : []) {
      added.push({ ...draft, ...renamed, variant: sparse });
    }
  }
  for (const draft of added) {
    addMove(graph, draft);
  }
}

/** Gives the new keys among these offers to the earlier moves that stood in their place, where that is beyond doubt. */
export function passOn(graph: Graph, parent: Move, offers: Offer[]): void {
  const offered = new Set(offers.map(({ key }) => plainKey(key)));
  const known = new Set(graph.moves.map(({ key }) => plainKey(key)));
  const heirs = offers.filter(({ key }) => key === plainKey(key) && !known.has(key));
  const lost = graph.moves.filter(
    (move) =>
      heirs.length > 0 &&
      move.trace &&
      move.isTouched &&
      move.status !== "done" &&
      pathTo(graph, move).at(-2)?.key === parent.key &&
      !offered.has(plainKey(move.key)),
  );
  const keysFor = (heir: Offer) =>
    new Set(lost.filter((move) => succeeds(heir, move)).map(({ key }) => plainKey(key)));
  const claims = heirs.map((heir) => ({ heir, keys: keysFor(heir) }));
  for (const { heir, keys } of claims) {
    const [old = ""] = keys;
    if (keys.size === 1 && claims.filter((claim) => claim.keys.has(old)).length === 1) {
      inherit(graph, old, heir);
    }
  }
}
