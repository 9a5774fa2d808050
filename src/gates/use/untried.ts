// The faults that the source shows in code that no step reached.
import { linkHasAPage } from "../../browser/agreements/links.ts";
import type { Place } from "../../browser/observations.ts";
import type { App } from "../../preview/app.ts";
import type { SourceSymbol, WrittenCall } from "../../preview/builder.ts";
import type { FoundFault, GateContext } from "../gate.ts";
import { reachableFrom, type Symbols } from "../symbols.ts";
import { hasMigrations, scriptsOf } from "../world/app-source.ts";
import { readRules } from "../world/table-rules.ts";
import { laterFailure, mayFailLater } from "./later-failures.ts";
import { pageFilesOf, usedBy } from "./page-files.ts";
import { causeOfFailure } from "./untried-calls.ts";
import { leadsNowhere } from "./untried-links.ts";

const IDENTITY = "untried";
const RADIX_SELECT = "@radix-ui/react-select/dist/index.mjs";
/** Only some of its versions throw this. */
const REFUSES_EMPTY_CHOICE = "must have a value prop that is not an empty string";

export type Untried = {
  /** Those that the running router named. */
  routes: string[];
  /** By default every call is in question. */
  calls?: Place[];
  /** The keys of the faults that steps have shown. */
  met?: string[];
};

export const isUntried = ({ identity }: FoundFault): boolean => identity?.startsWith(IDENTITY) ?? false;

/** Its file is no part of its identity, so a fault stays old when its code moves. */
function faultAt(place: Place, message: string): FoundFault<never> {
  return { ...place, message, identity: `${IDENTITY} ${message}`, mayBeWaived: true };
}

async function callFaults(
  app: App,
  { world }: GateContext,
  used: SourceSymbol[],
  hasServer: boolean,
  { calls: wanted, met = [] }: Pick<Untried, "calls" | "met">,
) {
  const all = used.flatMap(({ file, calls: own = [] }) => own.map((call) => ({ ...call, file })));
  const calls = all.filter(
    ({ file, line }) => wanted?.some((one) => one.file === file && one.line === line) ?? true,
  );
  const clashes = ({ target }: WrittenCall) => met.some((key) => key.includes(`POST ${target} 23505`));
  const doubtful = all.filter((call) => mayFailLater(call) && !clashes(call));
  if (calls.length + doubtful.length === 0 || !hasMigrations(app.tree)) {
    return [];
  }
  const { scratch } = world;
  const functions = scratch.functions.in(app.tree).map(({ name }) => name);
  const sql = [...app.tree.files.keys()]
    .flatMap((path) => (path.endsWith(".sql") && app.tree.text(path)) || [])
    .join("\n");
  const backend = { ...(await readRules(scratch)), scratch, functions, hasServer, sql };
  const { code } = await world.schema();
  const makesBuckets = [code, ...scriptsOf(app.tree).flat()].some((text) => text.includes("createBucket"));
  const faults: FoundFault<never>[] = [];
  for (const { file, ...call } of calls.filter(({ api }) => api !== "storage" || !makesBuckets)) {
    const cause = await causeOfFailure(call, backend);
    const message = `The call of "${call.target}" can never work. ${cause}`;
    faults.push(...(cause ? [faultAt({ file, line: call.line }, message)] : []));
  }
  for (const { file, ...call } of doubtful) {
    const message = await laterFailure(call, backend.tables ?? [], { calls: all, code, scratch });
    faults.push(...(message ? [faultAt({ file, line: call.line }, message)] : []));
  }
  return faults;
}

function choiceFaults({ tree }: App, used: SourceSymbol[], symbols: Symbols): FoundFault<never>[] {
  const isRadix = (file: string) =>
    reachableFrom([`${file}#SelectItem`], symbols).some((one) => tree.text(one.file)?.includes("radix-ui"));
  return used.flatMap(({ file, emptyChoices = [] }) =>
    emptyChoices.flatMap(({ label, line }) => {
      const message = `The choice "${label}" has value="", so the page crashes whenever its select draws it. Give it a value such as "none".`;
      return isRadix(file) ? [faultAt({ file, line }, message)] : [];
    }),
  );
}

export async function untriedFaults(
  app: App,
  context: GateContext,
  { routes, calls, met = [] }: Untried,
): Promise<FoundFault<never>[]> {
  const { previews, world, signal } = context;
  const { outline, site } = await previews.build(app, signal);
  const { symbols } = outline;
  const hasServer = site?.serverLogs !== undefined;
  const pages = pageFilesOf(app, symbols);
  const used = usedBy(app, pages, symbols);
  const isLost = leadsNowhere([...routes, ...outline.routes], pages);
  const causeOf = (path: string) =>
    path.startsWith("/")
      ? isLost(path) &&
        !met.includes(`${linkHasAPage.name} ${path.replaceAll("*", ":id")}`) &&
        `This leads to ${path}, which only the catch-all route matches. Add the page, or fix the address.`
      : !met.includes(`own machine ${path}`) &&
        `This names ${path}, which for a visitor is their own computer. Use an address of the app, or an Edge Function.`;
  // A server may answer an address that is no page, and has a machine of its own.
  const links = (hasServer ? [] : used).flatMap(({ file, addresses = [] }) =>
    addresses.flatMap(({ path, line }) => {
      const cause = causeOf(path);
      return cause ? [faultAt({ file, line }, cause)] : [];
    }),
  );
  const choices = choiceFaults(app, used, symbols);
  const isThrown = choices.length > 0 && (await site?.packageSays?.(REFUSES_EMPTY_CHOICE, RADIX_SELECT));
  const all = [
    ...links,
    ...(isThrown ? choices : []),
    ...(await world.inTurn(() => callFaults(app, context, used, hasServer, { calls, met }))),
  ];
  return [...new Map(all.toReversed().map((fault) => [fault.identity, fault])).values()].toReversed();
}
