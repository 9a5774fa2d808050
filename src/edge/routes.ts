const CATCH_ALL = /^\/?(\*\w*|\$|:\w+(\(\.\*\))?\*|:\w+\(\.\*\))$/;

export const isCatchAll = (pattern: string): boolean => CATCH_ALL.test(pattern);

function fits(parts: string[], segments: string[]): boolean {
  const [part, ...rest] = parts;
  if (part === undefined || isCatchAll(part)) {
    return part !== undefined || segments.length === 0;
  }
  const [segment, ...later] = segments;
  const isSame =
    segment !== undefined &&
    (/[:$]/.test(part) || part.replace(/\?$/, "").toLowerCase() === segment.toLowerCase());
  return (isSame && fits(rest, later)) || (part.endsWith("?") && fits(rest, segments));
}

/** The first of a router's patterns that a path fits, such as `/classes/:id`. One with no leading slash may be mounted anywhere. */
export function routeFor(path: string, patterns: string[]): string | undefined {
  const segments = path.split("/").filter(Boolean);
  return patterns.find((pattern) => {
    const parts = pattern.split("/").filter(Boolean);
    return pattern.startsWith("/")
      ? fits(parts, segments)
      : segments.some((_, start) => fits(parts, segments.slice(start)));
  });
}
