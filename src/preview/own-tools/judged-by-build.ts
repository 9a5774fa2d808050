import type { Findings, SourceFault } from "../builder.ts";

/**
 * Only an app's own tools know its aliases and virtual modules, so they alone say whether an import works.
 * Where they fault a file, what reading it found is kept instead: it has the line and the likely fix.
 */
export function judgedByBuild(read: Findings, built: SourceFault[]): Findings {
  const concerns = (fault: SourceFault, { file = "", message }: SourceFault) => {
    const specifier = /"([^"]+)"/.exec(message)?.[1]?.replace(/^\W+/, "") ?? "";
    // The rest may quote the source, with its other imports.
    const cause = fault.message
      .split("\n", 2)
      .filter((line) => !/^\W*\d+ ?[:|│]/.test(line))
      .join();
    return (fault.file === file || cause.includes(file)) && cause.includes(specifier);
  };
  const importFaults = read.outline.importFaults.filter((found) =>
    built.some((fault) => concerns(fault, found)),
  );
  const unexplained = built.filter(
    (fault) =>
      !importFaults.some((found) => concerns(fault, found)) &&
      !read.faults.some(({ file }) => file === fault.file),
  );
  return { ...read, outline: { ...read.outline, importFaults }, faults: [...read.faults, ...unexplained] };
}
