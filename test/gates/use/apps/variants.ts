/** One case for the app as it is, and one for each change. A change is `[file or "sql", old text, new text]`. */
export function casesOf(name, app, { sound = {}, broken }) {
  const changed = (edits) => {
    const texts = { sql: app.sql, ...app.files };
    for (const [file, before, after] of edits) {
      if (!texts[file].includes(before)) {
        throw new Error(`${file} of ${name} has no "${before}".`);
      }
      texts[file] = texts[file].replace(before, () => after);
    }
    const { sql, ...files } = texts;
    return { sql, files, template: app.template };
  };
  return [
    { id: name, verdict: "accept", ...changed([]) },
    ...Object.entries(sound).map(([id, edits]) => ({
      id: `${name}: ${id}`,
      verdict: "accept",
      ...changed(edits),
    })),
    ...Object.entries(broken).map(([id, [says, ...edits]]) => ({
      id: `${name}: ${id}`,
      verdict: "reject",
      says,
      ...changed(edits),
    })),
  ];
}
