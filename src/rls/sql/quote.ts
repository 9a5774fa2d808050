/** An escape string, so that it reads the same whatever `standard_conforming_strings` is. */
export function literal(value: string | null): string {
  return value === null ? "null" : `E'${value.replaceAll("\\", "\\\\").replaceAll("'", "''")}'`;
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
