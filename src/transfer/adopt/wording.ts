const MAX_LISTED = 12;

/** "a, b and c", with a count in place of the rest of a long list. */
export function listed(names: Iterable<string>): string {
  const all = [...new Set(names)];
  const more = all.length - MAX_LISTED;
  return new Intl.ListFormat("en-GB").format(more > 1 ? [...all.slice(0, MAX_LISTED), `${more} more`] : all);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
