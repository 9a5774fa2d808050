import type { SourceFault } from "../preview/builder.ts";
import type { Gate } from "./gate.ts";
import { hookOrderFaults } from "./hook-order.ts";
import { whyTypesGoUnchecked } from "./missing-tools.ts";

const MISSING =
  /Property '(?<one>[^']+)' is missing in type|is missing the following properties from type '.*?': (?<many>[\w$]+(?:, (?:and \d+ more|[\w$]+))*)/;
const UNKNOWN_PROP = /Property '([^']+)' does not exist on type 'IntrinsicAttributes/;
const MAX_KEPT = 200;

/** For an insert that omits a column, the compiler spells out the whole table before it names the column. */
function causeFirst(fault: SourceFault): SourceFault {
  const { one, many = one } = MISSING.exec(fault.message)?.groups ?? {};
  if (!many || fault.message.length <= MAX_KEPT) {
    return fault;
  }
  const code = /\(TS\d+\)$/.exec(fault.message)?.[0] ?? "";
  const advice = "Add it; if it is a column, a default in the table does as well.";
  return {
    ...fault,
    message: `Missing: ${many}. ${advice} ${fault.message.slice(0, MAX_KEPT)}… ${code}`.trim(),
  };
}

/** For a prop that a component lacks, it spells out the props twice, and the name comes between them. */
function propFirst(fault: SourceFault): SourceFault {
  const prop = UNKNOWN_PROP.exec(fault.message)?.[1];
  return prop
    ? {
        ...fault,
        message: `This component has no prop "${prop}". Leave it out, or add it to the component. (TS2322)`,
      }
    : fault;
}

export const typesGate: Gate = {
  name: "types",
  readsSourceOnly: true,
  async check(app, { previews, signal }) {
    const lack = whyTypesGoUnchecked(app);
    if (lack) {
      return { skipped: lack };
    }
    // Code that overwhelmed the bundler would keep the compiler busy until its deadline.
    const hopeless = new AbortController();
    previews.build(app, signal).then(
      ({ isTooDeep }) => isTooDeep && hopeless.abort(),
      () => hopeless.abort(),
    );
    try {
      const faults = await previews.checkTypes(app, AbortSignal.any([signal, hopeless.signal]));
      const { outline } = await previews.build(app, signal);
      return { faults: [...faults.map(causeFirst).map(propFirst), ...hookOrderFaults(outline.symbols)] };
    } catch (error) {
      if (hopeless.signal.aborted && !signal.aborted) {
        return { skipped: "The app must build first." };
      }
      throw error;
    }
  },
};
