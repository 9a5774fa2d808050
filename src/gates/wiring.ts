import type { App } from "../preview/app.ts";
import type { SourceSymbol } from "../preview/builder.ts";
import { cameFromTemplate } from "../projects/templates.ts";
import type { Gate } from "./gate.ts";
import type { Fault } from "./report.ts";
import { reachableFrom, type Symbols } from "./symbols.ts";

function wiringFaults({ template, tree }: App, symbols: Symbols): Fault[] {
  const { entry, componentDir } = template;
  const fault = (message: string) => ({ file: entry, line: 1, message });
  if (!tree.files.has(entry)) {
    return [fault(`${entry} is missing. Write it, with the app as its default export.`)];
  }
  if (!symbols.has(`${entry}#export default`)) {
    return [fault(`${entry} has no default export. Export the app's root component as its default.`)];
  }
  const isOwnComponent = ({ file, hasMarkup }: SourceSymbol) => hasMarkup && !template.tree.files.has(file);
  const components = [...new Set([...symbols.values()].filter(isOwnComponent).map(({ file }) => file))];
  const used = reachableFrom([`${entry}#export default`], symbols);
  const examples = components.slice(0, 3).join(", ");
  const faults: Fault[] = [];
  if (used.some(({ isPlaceholder }) => isPlaceholder)) {
    faults.push(
      fault(
        `${entry} is still the placeholder. Replace it with one that renders ${examples || "your components"}.`,
      ),
    );
  } else if (components.length > 0 && !used.some(isOwnComponent)) {
    faults.push(
      fault(
        `${entry} renders none of your components. Import and render one (${examples}); an unused import doesn't count.`,
      ),
    );
  }
  if (components.length === 0) {
    faults.push(
      fault(
        `No component exists apart from the UI kit. Write one in ${componentDir}/ and render it from ${entry}.`,
      ),
    );
  }
  return faults;
}

/** The entry is no longer the placeholder, and really uses a component that the template didn't bring. */
export const wiringGate: Gate = {
  name: "wiring",
  readsSourceOnly: true,
  async check(app, { previews, signal, suspects }) {
    // A head that holds only the template, and perhaps a migration, is no excuse for leaving it so.
    if (suspects && app.tree.text(app.template.entry) === app.template.tree.text(app.template.entry)) {
      return { faults: [] };
    }
    if (!cameFromTemplate(app.template, app.tree)) {
      return {
        faults: [],
        note: "The project has entry files of its own, so there is no placeholder to check.",
      };
    }
    const { outline, faults: buildFaults } = await previews.build(app, signal);
    const faults = wiringFaults(app, outline.symbols);
    const isPlaceholder = outline.symbols.get(`${app.template.entry}#export default`)?.isPlaceholder;
    // A file that doesn't parse has no symbols, and would be blamed here for the wrong thing.
    const unreadable = buildFaults.some(({ cause }) => cause === "syntax");
    return faults.length > 0 && unreadable && !isPlaceholder
      ? { skipped: "The syntax errors must be fixed first." }
      : { faults };
  },
};
