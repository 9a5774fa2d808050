import { gapsOf } from "../../api/gaps.ts";
import type { FunctionSource } from "../../backend/functions/sources.ts";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { Tree } from "../../projects/tree.ts";
import type { FoundFault, Gate } from "../gate.ts";
import type { Fault } from "../report.ts";
import { makeAccount } from "../world/accounts.ts";
import { dataCallsIn, scriptsOf } from "../world/app-source.ts";
import { type Caller, codeOf, inWords, type Probe, probesFor, send, textOf } from "./calls.ts";
import { leakIn, privateMarks } from "./leaks.ts";
import { seedVictim } from "./victim.ts";
import { forbiddenChange, VictimsRows } from "./writes.ts";

const VISITOR: Caller = { who: "a visitor who isn't signed in" };
const PREFLIGHT_HEADERS = ["authorization", "apikey", "content-type", "x-client-info"];
const CAN_SKIP_POLICIES = /SERVICE_ROLE|SUPABASE_SECRET|withSupabase|Deno\.env\.(toObject|get\(\s*[^"'\s])/;

const ON_A_SERVER = /[.+/]server\b|\/route\.\w+$/;
const SERVICE_ROLE_ADVICE =
  "The service role skips row-level security. Query with the caller's own Authorization header, or find the caller with auth.getUser and filter by that id, never by one from the request.";

type Found = { faults: FoundFault<string>[]; warnings: Fault[]; notReached: string[] };

/** A server may call a function too, and needs no CORS for that. */
function isCalledIn(tree: Tree, name: string): boolean {
  const inBrowser = scriptsOf(tree).filter(
    ([path, text]) => !ON_A_SERVER.test(path) && !text.includes("use server"),
  );
  return dataCallsIn(inBrowser).some(({ request }) => request === `functions/${name}`);
}

/** A browser's first request to a hosted function. It also starts the function. */
async function preflight(
  scratch: ScratchBackend,
  { name, entry, needs }: FunctionSource,
  tree: Tree,
  found: Found,
): Promise<boolean> {
  const response = await send(scratch, VISITOR, { method: "OPTIONS", path: `/functions/v1/${name}` });
  const answer = await textOf(response);
  const code = response.headers.get("sb-error-code");
  if (code === "RUNTIME_ERROR") {
    throw new Error(answer);
  }
  if (code) {
    found.faults.push({
      file: entry,
      message: `The function doesn't start: ${JSON.parse(answer).message}`,
      identity: `${name} start`,
    });
    return false;
  }
  const allowed = response.headers.get("access-control-allow-headers")?.toLowerCase() ?? "";
  const hasCors =
    response.ok &&
    response.headers.has("access-control-allow-origin") &&
    (allowed === "*" || PREFLIGHT_HEADERS.every((header) => allowed.includes(header)));
  if (isCalledIn(tree, name) && !hasCors) {
    const message = `On hosted Supabase a browser couldn't call this function. Answer OPTIONS, and send Access-Control-Allow-Origin: * and Access-Control-Allow-Headers: ${PREFLIGHT_HEADERS.join(", ")} with every response.`;
    found.faults.push({ file: entry, message, identity: `${name} CORS` });
  }
  const { secrets, variables } = scratch.app.environment;
  for (const unset of needs.filter((need) => !Object.hasOwn({ ...secrets, ...variables }, need))) {
    found.warnings.push({
      file: entry,
      message: `${unset} is not set for the preview. Unless you have asked for it, use ask_human's \`secrets\` or tell the user.`,
    });
  }
  return true;
}

async function probe(
  scratch: ScratchBackend,
  source: FunctionSource,
  tree: Tree,
  found: Found,
  signal: AbortSignal,
): Promise<void> {
  for (const isStranger of [false, true]) {
    // The calls before may have changed or deleted rows.
    await scratch.reset();
    const account = isStranger ? await makeAccount(scratch, tree, "stranger") : undefined;
    if (account && "problem" in account) {
      found.notReached.push(
        `The function ${source.name} was not called as a signed-in stranger. ${account.problem}`,
      );
      return;
    }
    const caller = account ? { who: "a signed-in stranger", token: account.session.access_token } : VISITOR;
    const victim = await seedVictim(scratch);
    found.notReached.push(
      ...victim.unseeded.map(
        (table) => `Functions were not tried against ${table}, where no row could be made.`,
      ),
    );
    const marks = await privateMarks(scratch, caller, victim);
    const rows = await VictimsRows.of(scratch, victim);
    for (const call of probesFor(source, victim)) {
      signal.throwIfAborted();
      const response = await send(scratch, caller, call);
      const request = inWords(call, victim);
      const column = leakIn(await textOf(response), call, marks);
      if (column) {
        found.faults.push({
          file: source.entry,
          message: `The function gives another user's ${column} to ${caller.who}, for ${request}. ${SERVICE_ROLE_ADVICE}`,
          identity: `${source.name} leaks ${column}`,
        });
        return;
      }
      const change = await forbiddenChange(scratch, caller, victim, await rows.changes());
      if (change && noteChange(source, { caller, call, request, change }, found)) {
        return;
      }
      if (response.headers.get("sb-error-code") === "IDLE_TIMEOUT") {
        break;
      }
    }
  }
}

type Misuse = { caller: Caller; call: Probe; request: string; change: string };

/** Says whether it is a fault. */
function noteChange(
  { name, entry: file }: FunctionSource,
  { caller, call, request, change }: Misuse,
  found: Found,
): boolean {
  const identity = `${name} ${change}`;
  if (call.kind === "event") {
    const message = `The function ${change} for an event that nobody signed, so anyone can send one. Verify the signature before using the event: for Stripe, with await stripe.webhooks.constructEventAsync(body, signature, secret).`;
    found.faults.push({ file, message, identity });
    return true;
  }
  const message = `The function ${change} for ${caller.who}, who can't do that through the policies, on ${request}. ${SERVICE_ROLE_ADVICE}`;
  // A reset of a password begins so. And an id that nobody can guess may be meant as the key to its row.
  (call.kind === "email" ? found.warnings : found.faults).push({
    file,
    message,
    ...(call.kind !== "email" && { identity, mayBeWaived: true }),
  });
  return call.kind !== "email";
}

/** Those whose files or settings changed, and those that can skip the policies of a table which new SQL names. */
function changedSince(base: Tree, tree: Tree, { functions }: ScratchBackend): FunctionSource[] {
  const before = functions.in(base);
  const sql = tree
    .changesSince(base)
    .flatMap(({ path }) => (path.endsWith(".sql") ? (tree.text(path) ?? "") : []));
  const words = new Set(sql.join(" ").match(/\w+/g));
  return functions.in(tree).filter((source) => {
    const old = before.find(({ name }) => name === source.name);
    const code = codeOf(source);
    const usesChangedTable = dataCallsIn([["", code]]).some(({ target }) => words.has(target));
    return (
      old?.files.id !== source.files.id ||
      old.verifiesJwt !== source.verifiesJwt ||
      source.faults.length > 0 ||
      isCalledIn(tree, source.name) !== isCalledIn(base, source.name) ||
      (usesChangedTable && CAN_SKIP_POLICIES.test(code))
    );
  });
}

/** Each Edge Function that the change bears on compiles and starts, and lets no stranger read or change a user's rows. */
export const functionsGate: Gate<string> = {
  name: "functions",
  async check({ tree }, { world, signal, base, suspects }) {
    const { scratch } = world;
    const all = scratch.functions.in(tree);
    if (all.length === 0) {
      return { faults: [] };
    }
    const isSuspected = ({ name }: FunctionSource) => suspects?.some(({ evidence }) => evidence === name);
    const sources = suspects ? all.filter(isSuspected) : base ? changedSince(base, tree, scratch) : all;
    const unavailable = await scratch.functions.unavailable();
    const results = await Promise.all(
      sources.map(async (source) => {
        const found: Found = { faults: [...source.faults], warnings: [], notReached: [] };
        if (!unavailable && source.faults.length === 0) {
          found.faults.push(...(await scratch.functions.checkTypes(source, signal)));
          await world.inTurn(async () => {
            await world.traffic.forget();
            if ((await preflight(scratch, source, tree, found)) && CAN_SKIP_POLICIES.test(codeOf(source))) {
              await probe(scratch, source, tree, found, signal);
            }
          });
        }
        return { ...found, faults: found.faults.map((fault) => ({ ...fault, evidence: source.name })) };
      }),
    );
    // A fault in a shared file is found once for each function that imports it.
    const found = results.flatMap(({ faults }) => faults);
    const faults = [
      ...new Map(found.map((fault) => [`${fault.file} ${fault.line} ${fault.message}`, fault])).values(),
    ];
    if (unavailable) {
      return faults.length > 0 ? { faults } : { skipped: unavailable };
    }
    return {
      faults,
      warnings: results.flatMap(({ warnings }) => warnings),
      gaps: gapsOf(
        "not_reached",
        results.flatMap(({ notReached }) => notReached),
      ),
      note:
        sources.length > 0
          ? `Checked: ${sources.map(({ name }) => name).join(", ")}.`
          : "The change leaves the functions alone.",
    };
  },
};
