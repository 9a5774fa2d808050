/** An escape string, so that it reads the same whatever `standard_conforming_strings` is. */
export function literal(value: string | null): string {
  return value === null ? "null" : `E'${value.replaceAll("\\", "\\\\").replaceAll("'", "''")}'`;
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

const RESERVED =
  /^(user|order|group|table|from|to|end|default|check|column|limit|offset|desc|asc|references|primary|when|where|all|in|is|on|or|and|as|for|grant|left|right|like|only|select|unique|using|window|with|case|cast|current_\w+|session_user|authorization|constraint|full|cross|natural|leading|both|array)$/;

/** For SQL that a person reads: quoted only where it must be. */
export function name(text: string): string {
  return /^[a-z_][a-z\d_]*$/.test(text) && !RESERVED.test(text) ? text : identifier(text);
}
