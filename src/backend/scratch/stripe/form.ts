export type Form = { [key: string]: string | Form | undefined };

/** Stripe's form encoding, in which `a[b][0]=c` nests. A list comes out as an object with the places for keys. */
export function parseForm(text: string): Form {
  const form: Form = Object.create(null);
  for (const [name, value] of new URLSearchParams(text)) {
    const keys = name.match(/[^[\]]+/g) ?? [];
    const last = keys.pop() ?? "";
    let part = form;
    for (const key of keys) {
      const inner = part[key];
      part[key] = typeof inner === "object" ? inner : Object.create(null);
      part = part[key] as Form;
    }
    part[last] = value;
  }
  return form;
}

export const textIn = (value: Form[string]): string | null => (typeof value === "string" ? value : null);

export const partIn = (value: Form[string]): Form => (typeof value === "object" ? value : {});
