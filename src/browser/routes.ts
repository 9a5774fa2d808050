/** The address that a pattern matches with no parameter filled in, if there is one. */
export function staticPath(pattern: string): string | undefined {
  const segments = pattern
    .split("/")
    .filter((segment) => segment && segment !== "*" && !/^:.*\?$/.test(segment));
  const isStatic = segments.every((segment) => !/^[:$]|\*/.test(segment));
  return isStatic ? `/${segments.map((segment) => segment.replace(/\?$/, "")).join("/")}` : undefined;
}

export function normalise(path: string): string {
  const { pathname, hash } = new URL(`http://app${path}`);
  return (pathname + hash).replace(/\/#\/?$/, "/").replace(/(?<=.)\/$/, "");
}

export function hasParameter(pattern: string): boolean {
  return staticPath(pattern) === undefined;
}

/** A row's id is another each time that the row is made. */
export function withoutIds(address: string): string {
  return address.replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi, "");
}

/** The pattern that an address belongs to, so that two records' pages count as one. */
export function routeOf(address: string, patterns: Iterable<string>): string {
  const path = normalise(address).replace(/#(?!\/).*|\?.*/, "");
  const segments = path.split("/");
  const fits = (pattern: string) => {
    const parts = pattern.split("/");
    return (
      parts.length === segments.length &&
      parts.every((part, at) => /^[:$]/.test(part) || part === segments[at])
    );
  };
  const known = [...patterns].filter(fits);
  const guessed = segments.map((segment) => (/\d/.test(segment) ? ":id" : segment)).join("/");
  return known.find((pattern) => pattern === path) ?? known[0] ?? guessed;
}
