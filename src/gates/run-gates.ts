import { createHash } from "node:crypto";
import { type Gap, gapsOf, verificationOf } from "../api/gaps.ts";
import { NotJudged } from "../browser/app-browser.ts";
import { PreviewError } from "../platform/errors.ts";
import type { App } from "../preview/app.ts";
import { MissingPackage } from "../preview/builder.ts";
import type { Tree } from "../projects/tree.ts";
import { bundleGate } from "./bundle.ts";
import { functionsGate } from "./functions/functions-gate.ts";
import type { FoundFault, Gate, GateContext, Verdict } from "./gate.ts";
import { importsGate } from "./imports.ts";
import { jobsGate } from "./jobs.ts";
import { journeysGate } from "./journeys.ts";
import type { AppMap, KeptFault } from "./map/app-map.ts";
import { identityOf, isInChange, oldFaultsNote, splitByAge, uncoveredNote } from "./old-faults.ts";
import { renderGate } from "./render.ts";
import type { Fault, GateReport, GateResult } from "./report.ts";
import { redactSecrets, secretsGate } from "./secrets.ts";
import { typesGate } from "./types.ts";
import { useGate } from "./use/use-gate.ts";
import { wiringGate } from "./wiring.ts";
import { type CheckWorld, inWorld, type WorldParts } from "./world/check-world.ts";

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
  jobsGate,
  secretsGate,
] as Gate[];
const MAX_FAULTS_KEPT = 200;
const MAX_FAULTS_REMEMBERED = 2000;
const MAX_WARNINGS_KEPT = 20;
const MAX_MESSAGE_LENGTH = 900;

export type Waiver = { fault: string; why: string };

export type GateOptions = {
  signal: AbortSignal;
  base?: Tree;
  /** That of `base`, or of any earlier version. */
  earlier?: AppMap;
  waivers?: Waiver[];
  /** The user has approved each change of a file. */
  isApproved?: boolean;
  /** Once a gate that reads the source has failed, those that use the app are cut short and skipped. */
  stopsAtSourceFaults?: boolean;
  onResult?(result: GateResult): Promise<void> | void;
};

type Options = WorldParts & GateOptions;

type Checked = { gate: Gate; verdict: Verdict; milliseconds: number; failure?: "notJudged" | "refused" };

/** Compilers and browsers quote source text, which may hold a key. */
function presentable(text: string): string {
  const clean = redactSecrets(text, "[secret removed]");
  return clean.length > MAX_MESSAGE_LENGTH ? `${clean.slice(0, MAX_MESSAGE_LENGTH)}…` : clean;
}

function idOf(gate: string, fault: FoundFault): string {
  return `${gate}-${createHash("sha256").update(identityOf(fault)).digest("hex").slice(0, 6)}`;
}

/** One cause that breaks several routes is reported once. */
function merged(gate: string, found: FoundFault[]): Fault[] {
  const byCause = Map.groupBy(found, (fault, index) =>
    fault.route && !fault.steps ? `${fault.file}:${fault.line}:${fault.message}` : index,
  );
  return [...byCause.values()].slice(0, MAX_FAULTS_KEPT).map((same) => {
    const first = same[0] as FoundFault;
    const {
      identity: _identity,
      likeness: _likeness,
      evidence: _evidence,
      cause: _cause,
      keys: _keys,
      mayBeAskedFor: _asked,
      mayBeWaived,
      ...fault
    } = first;
    return {
      ...fault,
      message: presentable(fault.message),
      ...(fault.reply && { reply: presentable(fault.reply) }),
      ...(fault.route && { route: same.map(({ route }) => route).join(", ") }),
      ...(mayBeWaived && { id: idOf(gate, first) }),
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

function keptFaults(checked: Checked): KeptFault[] {
  const lasting = checked.failure ? [] : faultsOf(checked).filter(({ mayBeAskedFor }) => !mayBeAskedFor);
  return lasting.slice(0, MAX_FAULTS_REMEMBERED).map((fault) => {
    const { route, file, message, keys, likeness } = fault;
    return { route, file, keys, likeness, message: presentable(message), identity: identityOf(fault) };
  });
}

/** `uncovered` are the faults that lay behind one of head's. They count as old, and leave the change unverified. */
function resultOf(
  checked: Checked,
  atHead: FoundFault[],
  uncovered: FoundFault[],
  waivers: Waiver[],
): GateResult {
  const { verdict, milliseconds, failure } = checked;
  const gate = checked.gate.name;
  if ("skipped" in verdict) {
    const { skipped: note, ...rest } = verdict;
    const gaps = gapsOf("skipped", [`The ${gate} check was skipped. ${note}`]);
    return { ...rest, gate, status: "skipped", faults: [], gaps, note, milliseconds };
  }
  const { old, added } = splitByAge(verdict.faults, [...atHead, ...uncovered]);
  const all = merged(gate, added).map((fault) => ({
    fault,
    why: waivers.find((one) => one.fault === fault.id)?.why,
  }));
  const faults = all.flatMap(({ fault, why }) => (why ? [] : [fault]));
  const waived = all.flatMap(({ fault, why }) => (why ? [{ ...fault, why }] : []));
  // A loss that the same steps show at head too is none.
  const oldFaults = old.flatMap(({ route, file, message, mayBeAskedFor }) =>
    mayBeAskedFor ? [] : [{ route, file, message: presentable(message) }],
  );
  const notes = [verdict.note, oldFaults.length > 0 && oldFaultsNote(oldFaults)];
  const askedFor = added.filter(({ mayBeAskedFor }) => mayBeAskedFor).map((fault) => idOf(gate, fault));
  const excuses = waived.map(({ id = "", message, why }): Gap => {
    const [first = ""] = message.split("\n");
    return askedFor.includes(id)
      ? {
          kind: "asked_for",
          message: `${first.replace(/(?<=\.) [^."]*\.$/, "")} The agent says that you asked for this: ${why}`,
        }
      : { kind: "waived", message: `Waived: ${first} The agent's reason: ${why}` };
  });
  // A fault keeps what lies behind it from running, and is the thing to fix.
  const behind = gapsOf("not_run", uncovered.map(uncoveredNote).map(presentable));
  const own = [...behind, ...(verdict.gaps ?? [])].filter(
    ({ kind }) => kind !== "not_run" || faults.length === 0,
  );
  const unjudged = failure === "notJudged" ? faults.map(({ message }) => message) : [];
  return {
    ...verdict,
    gate,
    status: faults.length > 0 ? "failed" : "passed",
    faults,
    gaps: [...gapsOf("not_judged", unjudged), ...excuses, ...own],
    note: notes.filter(Boolean).join(" ") || undefined,
    milliseconds,
    ...(verdict.warnings && { warnings: merged(gate, verdict.warnings).slice(0, MAX_WARNINGS_KEPT) }),
    ...(waived.length > 0 && { waived }),
    ...(oldFaults.length > 0 && { oldFaults }),
  };
}

/** One check of one tree. */
class GateRun {
  readonly #options: Options;
  readonly #results = new Map<Gate, GateResult>();
  readonly #kept: AppMap["faults"] = {};

  constructor(options: Options) {
    this.#options = options;
  }

  async run(app: App): Promise<GateReport> {
    const { base } = this.#options;
    const cutShort = new AbortController();
    const signal = AbortSignal.any([this.#options.signal, cutShort.signal]);
    const [doubtful, notes] = await inWorld(app, { ...this.#options, signal }, async (world) => {
      const source = this.#checkSource(world).then((mayGoOn) => {
        if (!mayGoOn) {
          cutShort.abort();
        }
        return mayGoOn;
      });
      const inUse = GATES.filter((gate) => !gate.readsSourceOnly);
      const checks = inUse.map((gate) => this.#checkInUse(gate, { world, signal }, source));
      return [(await Promise.all(checks)).flat(), world.mapNotes] as const;
    });
    if (base && doubtful.length > 0) {
      await inWorld({ ...app, tree: base }, this.#options, (world) =>
        Promise.all(doubtful.map((checked) => this.#compare(checked, app, world.app, world))),
      );
    }
    const results = GATES.map((gate) => this.#results.get(gate) as GateResult);
    return {
      passed: results.every(({ status }) => status !== "failed"),
      ...verificationOf(results),
      results,
      coverage: results.find(({ coverage }) => coverage)?.coverage,
      map: notes.finish(this.#kept),
    };
  }

  /** The faults that head's map has. An older map knows too little of the source to speak for head. */
  #remembered({ name, readsSourceOnly }: Gate): FoundFault[] {
    const { earlier, base } = this.#options;
    return base && earlier && (!readsSourceOnly || earlier.treeId === base.id)
      ? (earlier.faults[name] ?? [])
      : [];
  }

  /** The faults that only a check of head can show to be old. */
  #suspects(checked: Checked): FoundFault[] {
    return checked.failure ? [] : splitByAge(faultsOf(checked), this.#remembered(checked.gate)).added;
  }

  /** Says whether the gates that use the app are still of interest. */
  async #checkSource(world: CheckWorld): Promise<boolean> {
    const { previews, signal, base, stopsAtSourceFaults } = this.#options;
    const gates = GATES.filter((gate) => gate.readsSourceOnly);
    await Promise.all(
      gates.map(async (gate) => {
        const checked = await check(gate, world.app, { previews, world, signal, base });
        // What head's build asks of the backend must stay out of the traffic that the other gates judge.
        const head = base && { ...world.app, tree: base, backend: world.scratch.app };
        await (head && this.#suspects(checked).length > 0
          ? this.#compare(checked, world.app, head, world)
          : this.#conclude(checked));
      }),
    );
    return !stopsAtSourceFaults || gates.every((gate) => this.#results.get(gate)?.status !== "failed");
  }

  /** Gives the check back if head must be asked about its faults. */
  async #checkInUse(
    gate: Gate,
    { world, signal }: Pick<GateContext, "world" | "signal">,
    source: Promise<boolean>,
  ): Promise<Checked[]> {
    const { previews, base, isApproved } = this.#options;
    const checking = check(gate, world.app, { previews, world, signal, base, isApproved });
    // It waits for the source even if it is done first, so that the report doesn't depend on which was faster.
    await Promise.allSettled([checking, source]);
    const checked: Checked = (await source)
      ? await checking
      : { gate, verdict: { skipped: "The faults in the source must be fixed first." }, milliseconds: 0 };
    if (base && this.#suspects(checked).length > 0) {
      return [checked];
    }
    await this.#conclude(checked);
    return [];
  }

  async #compare(checked: Checked, { tree }: App, head: App, world: CheckWorld): Promise<void> {
    const { previews, signal, base } = this.#options;
    const before = await check(checked.gate, head, {
      previews,
      world,
      signal,
      base,
      suspects: this.#suspects(checked),
    });
    const { added } = splitByAge(
      ("hidden" in before.verdict && before.verdict.hidden) || [],
      faultsOf(before),
    );
    const uncovered = added.filter((fault) => !isInChange(fault, head.tree, tree));
    await (before.failure === "notJudged"
      ? this.#conclude(before)
      : this.#conclude(checked, faultsOf(before), uncovered));
  }

  async #conclude(checked: Checked, atHead: FoundFault[] = [], uncovered: FoundFault[] = []): Promise<void> {
    const { signal, waivers = [], onResult } = this.#options;
    signal.throwIfAborted();
    const seen = new Set(atHead.map(identityOf));
    const remembered = this.#remembered(checked.gate).filter((fault) => !seen.has(identityOf(fault)));
    const result = resultOf(checked, [...atHead, ...remembered], uncovered, waivers);
    this.#kept[checked.gate.name] = keptFaults(checked);
    this.#results.set(checked.gate, result);
    await onResult?.(result);
  }
}

/** Runs every gate, and judges the change by what it adds. It rejects only when the signal aborts. */
export async function runGates(app: App, options: Options): Promise<GateReport> {
  options.signal.throwIfAborted();
  return new GateRun(options).run(app);
}
