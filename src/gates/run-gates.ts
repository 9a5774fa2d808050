import { createHash } from "node:crypto";
import { NotJudged } from "../browser/app-browser.ts";
import type { App } from "../preview/app.ts";
import { MissingPackage, PreviewError } from "../preview/builder.ts";
import type { Tree } from "../projects/tree.ts";
import { bundleGate } from "./bundle.ts";
import { functionsGate } from "./functions/functions-gate.ts";
import type { FoundFault, Gate, GateContext, Verdict } from "./gate.ts";
import { importsGate } from "./imports.ts";
import { journeysGate } from "./journeys.ts";
import { identityOf, oldFaultsNote, splitByAge } from "./old-faults.ts";
import { renderGate } from "./render.ts";
import { type Fault, type GateReport, type GateResult, verificationOf } from "./report.ts";
import { redactSecrets, secretsGate } from "./secrets.ts";
import { typesGate } from "./types.ts";
import { useGate } from "./use/use-gate.ts";
import { wiringGate } from "./wiring.ts";
import { inWorld, type WorldParts } from "./world/check-world.ts";

/** In the order of the report. Where two gates fault one line, the earlier says it better. */
const GATES = [
  wiringGate,
  importsGate,
  bundleGate,
  typesGate,
  renderGate,
  useGate,
  journeysGate,
  functionsGate,
  secretsGate,
] as Gate[];
const MAX_FAULTS_KEPT = 200;
const MAX_WARNINGS_KEPT = 20;
const MAX_MESSAGE_LENGTH = 900;

export type Waiver = { fault: string; why: string };

type Options = WorldParts & {
  signal: AbortSignal;
  base?: Tree;
  waivers?: Waiver[];
  onResult?(result: GateResult): Promise<void> | void;
};

type Checked = { gate: Gate; verdict: Verdict; milliseconds: number; failure?: "notJudged" | "refused" };

/** Compilers and browsers quote source text, which may hold a key. */
function presentable(text: string): string {
  const clean = redactSecrets(text, "[secret removed]");
  return clean.length > MAX_MESSAGE_LENGTH ? `${clean.slice(0, MAX_MESSAGE_LENGTH)}…` : clean;
}

/** One cause that breaks several routes is reported once. */
function merged(gate: string, found: FoundFault[]): Fault[] {
  const byCause = Map.groupBy(found, (fault, index) =>
    fault.route && !fault.steps ? `${fault.file}:${fault.line}:${fault.message}` : index,
  );
  return [...byCause.values()].slice(0, MAX_FAULTS_KEPT).map((same) => {
    const first = same[0] as FoundFault;
    const { identity: _identity, evidence: _evidence, mayBeWaived, ...fault } = first;
    const id = `${gate}-${createHash("sha256").update(identityOf(first)).digest("hex").slice(0, 6)}`;
    return {
      ...fault,
      message: presentable(fault.message),
      ...(fault.reply && { reply: presentable(fault.reply) }),
      ...(fault.route && { route: same.map(({ route }) => route).join(", ") }),
      ...(mayBeWaived && { id }),
    };
  });
}

/** One gate has the fault, so that it can be old like any other. Of several missing packages npm names any one. */
function verdictWithoutPackages(gate: Gate, { message }: MissingPackage): Verdict {
  return gate === importsGate
    ? { faults: [{ file: "package.json", message, identity: "a missing package" }] }
    : { skipped: "The app's packages must install first." };
}

async function check(gate: Gate, app: App, context: GateContext): Promise<Checked> {
  const started = performance.now();
  const elapsed = () => Math.round(performance.now() - started);
  try {
    return { gate, verdict: await gate.check(app, context), milliseconds: elapsed() };
  } catch (error) {
    context.signal.throwIfAborted();
    if (error instanceof MissingPackage) {
      return { gate, verdict: verdictWithoutPackages(gate, error), milliseconds: elapsed() };
    }
    // A check that couldn't finish proves nothing, so it fails.
    const message =
      error instanceof PreviewError
        ? error.message
        : `The ${gate.name} check couldn't finish, so the app was not judged. Change nothing, and try again. Cause: ${error}`;
    const failure = error instanceof PreviewError && !(error instanceof NotJudged) ? "refused" : "notJudged";
    return { gate, verdict: { faults: [{ message }] }, milliseconds: elapsed(), failure };
  }
}

const faultsOf = ({ verdict }: Checked): FoundFault[] => ("faults" in verdict ? verdict.faults : []);

function resultOf(checked: Checked, atHead: FoundFault[], waivers: Waiver[]): GateResult {
  const { verdict, milliseconds, failure } = checked;
  const gate = checked.gate.name;
  if ("skipped" in verdict) {
    const { skipped: note, ...rest } = verdict;
    return { ...rest, gate, status: "skipped", faults: [], note, milliseconds };
  }
  const { old, added } = splitByAge(verdict.faults, atHead);
  const all = merged(gate, added).map((fault) => ({
    fault,
    why: waivers.find((one) => one.fault === fault.id)?.why,
  }));
  const faults = all.flatMap(({ fault, why }) => (why ? [] : [fault]));
  const waived = all.flatMap(({ fault, why }) => (why ? [{ ...fault, why }] : []));
  const notes = [verdict.note, old.length > 0 && presentable(oldFaultsNote(old))];
  return {
    ...verdict,
    gate,
    status: faults.length > 0 ? "failed" : "passed",
    faults,
    note: notes.filter(Boolean).join(" ") || undefined,
    milliseconds,
    ...(verdict.warnings && { warnings: merged(gate, verdict.warnings).slice(0, MAX_WARNINGS_KEPT) }),
    ...(waived.length > 0 && { waived }),
    ...(failure === "notJudged" && { isNotJudged: true }),
  };
}

/** Runs every gate, and judges the change by what it adds. It rejects only when the signal aborts. */
export async function runGates(app: App, options: Options): Promise<GateReport> {
  const { previews, signal, base, waivers = [], onResult } = options;
  const results = new Map<Gate, GateResult>();
  const mayBeOld = (checked: Checked) =>
    base !== undefined && !checked.failure && faultsOf(checked).length > 0;
  async function conclude(checked: Checked, atHead: FoundFault[]): Promise<void> {
    signal.throwIfAborted();
    const result = resultOf(checked, atHead, waivers);
    results.set(checked.gate, result);
    await onResult?.(result);
  }

  signal.throwIfAborted();
  const all = await inWorld(app, options, (world) =>
    Promise.all(
      GATES.map(async (gate) => {
        const checked = await check(gate, world.app, { previews, world, signal, base });
        return mayBeOld(checked) ? [checked] : conclude(checked, []).then(() => []);
      }),
    ),
  );
  const doubtful = all.flat();
  if (base && doubtful.length > 0) {
    await inWorld({ ...app, tree: base }, options, (world) =>
      Promise.all(
        doubtful.map(async (checked) => {
          const suspects = faultsOf(checked);
          const head = await check(checked.gate, world.app, { previews, world, signal, base, suspects });
          await (head.failure === "notJudged" ? conclude(head, []) : conclude(checked, faultsOf(head)));
        }),
      ),
    );
  }
  const inOrder = GATES.map((gate) => results.get(gate) as GateResult);
  return {
    passed: inOrder.every(({ status }) => status !== "failed"),
    ...verificationOf(inOrder),
    results: inOrder,
  };
}
