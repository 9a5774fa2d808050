import type { SourceFault } from "../preview/builder.ts";
import { reachableFrom, type Symbols } from "./symbols.ts";

/** React counts the calls of these. It doesn't count reading a context, and an app's own hook may do no more. */
const COUNTED = /(^|#)use(State|Reducer|(Layout)?Effect|Memo|Callback|Ref|Query|InfiniteQuery|Mutation)$/;

/** Such a page often works until it has data, so a check may never see it throw. */
export function hookOrderFaults(symbols: Symbols): SourceFault[] {
  return [...symbols.values()].flatMap(({ file, lateHooks = [] }) => {
    const isCounted = (hook: string) =>
      COUNTED.test(hook) ||
      reachableFrom([`${file}#${hook}`], symbols).some(({ uses }) => uses.some((id) => COUNTED.test(id)));
    // A context's flag may be settled before the component is shown, as behind a route's guard.
    const late = lateHooks.find(({ hook, source }) => isCounted(hook) && isCounted(source));
    const message = `${late?.hook} is called after a return that depends on "${late?.cause}", so React throws when that changes. Call every hook before the first return.`;
    return late ? [{ file, line: late.line, message }] : [];
  });
}
