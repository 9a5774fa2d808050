import { gapsOf } from "../../api/gaps.ts";
import type { FunctionSource } from "../../backend/functions/sources.ts";
import type { ScratchBackend } from "../../backend/scratch/scratch-backend.ts";
import type { Tree } from "../../projects/tree.ts";
import type { FoundFault, Gate } from "../gate.ts";
import type { Fault } from "../report.ts";
import { makeAccount } from "../world/accounts.ts";
import { scriptsOf } from "../world/app-source.ts";
import { type Caller, codeOf, findLeak, privateMarks, send, textOf } from "./leaks.ts";
import { seedVictim } from "./victim.ts";

const VISITOR: Caller = { who: "a visitor who isn't signed in" };
const PREFLIGHT_HEADERS = ["authorization", "apikey", "content-type", "x-client-info"];
const CAN_SKIP_POLICIES = /SERVICE_ROLE|SUPABASE_SECRET|withSupabase|Deno\.env\.(toObject|get\(\s*[^"'\s])/;

type Found = { faults: FoundFault[]; warnings: Fault[]; notReached: string[] };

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
  const isCalled = scriptsOf(tree).some(([, text]) =>
    new RegExp(`invoke(<.*>)?\\(\\s*["'\`]${name}\\b`).test(text),
  );
  const hasCors =
    response.ok &&
    response.headers.has("access-control-allow-origin") &&
    (allowed === "*" || PREFLIGHT_HEADERS.every((header) => allowed.includes(header)));
  if (isCalled && !hasCors) {
    const message = `On hosted Supabase a browser couldn't call this function. Answer OPTIONS, and send Access-Control-Allow-Origin: * and Access-Control-Allow-Headers: ${PREFLIGHT_HEADERS.join(", ")} with every response.`;
    found.warnings.push({ file: entry, message });
  }
  const { secrets, variables } = scratch.app.environment;
  for (const unset of needs.filter((need) => !Object.hasOwn({ ...secrets, ...variables }, need))) {
    found.warnings.push({
      file: entry,
      message: `${unset} is not set. Ask for it with ask_human's \`secret\`, or tell the user to set it.`,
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
    const caller = account
      ? { who: "a signed-in stranger", token: JSON.parse(account.session).access_token }
      : VISITOR;
    const victim = await seedVictim(scratch);
    found.notReached.push(
      ...victim.unseeded.map(
        (table) => `Functions were not tried against ${table}, where no row could be made.`,
      ),
    );
    const leak = await findLeak(
      scratch,
      source,
      caller,
      { ...victim, marks: await privateMarks(scratch, caller, victim) },
      signal,
    );
    if (leak) {
      found.faults.push({
        file: source.entry,
        message: `The function gives another user's ${leak.column} to ${caller.who}, for ${leak.request.slice(0, 300)}. The service role skips row-level security. Query with the caller's own Authorization header, or find the caller with auth.getUser and filter by that id, never by one from the request.`,
        identity: `${source.name} leaks ${leak.column}`,
        mayBeWaived: true,
      });
      return;
    }
  }
}

/** Every Edge Function compiles and starts, and none hands one user's rows to another. */
export const functionsGate: Gate = {
  name: "functions",
  async check({ tree }, { world, signal }) {
    const { scratch } = world;
    const sources = scratch.functions.in(tree);
    if (sources.length === 0) {
      return { faults: [] };
    }
    const found: Found = { faults: sources.flatMap(({ faults }) => faults), warnings: [], notReached: [] };
    const unavailable = await scratch.functions.unavailable();
    if (unavailable) {
      return found.faults.length > 0 ? { faults: found.faults } : { skipped: unavailable };
    }
    await Promise.all(
      sources
        .filter(({ faults }) => faults.length === 0)
        .map(async (source) => {
          found.faults.push(...(await scratch.functions.checkTypes(source, signal)));
          await world.inTurn(async () => {
            await world.traffic.forget();
            if ((await preflight(scratch, source, tree, found)) && CAN_SKIP_POLICIES.test(codeOf(source))) {
              await probe(scratch, source, tree, found, signal);
            }
          });
        }),
    );
    // A fault in a shared file is found once for each function that imports it.
    const faults = [...new Map(found.faults.map((fault) => [JSON.stringify(fault), fault])).values()];
    const note = `Checked: ${sources.map(({ name }) => name).join(", ")}.`;
    return { faults, warnings: found.warnings, gaps: gapsOf("not_reached", found.notReached), note };
  },
};
