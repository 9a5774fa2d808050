export const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

function drawn(type: string): string {
  const canvas = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  return atob(canvas.toDataURL(type).split(",")[1] ?? "");
}

/** By extension. The first that a field accepts is used. */
const KINDS: Record<string, { type: string; content(): string }> = {
  png: { type: "image/png", content: () => atob(PIXEL) },
  jpg: { type: "image/jpeg", content: () => drawn("image/jpeg") },
  webp: { type: "image/webp", content: () => drawn("image/webp") },
  pdf: { type: "application/pdf", content: () => "%PDF-1.4\ntrailer<</Root<</Type/Catalog>>>>\n%%EOF\n" },
  txt: { type: "text/plain", content: () => "sample\n" },
  csv: { type: "text/csv", content: () => "name,amount\nsample,2\n" },
  json: { type: "application/json", content: () => "[]" },
};

function acceptedName({ accept }: HTMLInputElement): string {
  const wanted = accept.toLowerCase().match(/[^\s,]+/g) ?? ["image/*"];
  const [extension] = Object.entries(KINDS).find(([ending, { type }]) =>
    wanted.some((entry) => [`.${ending}`, type, type.replace(/\/.*/, "/*"), "*/*"].includes(entry)),
  ) ?? [wanted[0]?.replace(/^.*[./]/, "").replace("*", "bin")];
  // People's files have spaces and accents in their names.
  return `Señal año.${extension}`;
}

/** The file that the next picker gets, when a step names one. */
export const nextFile: { name?: string; text?: string } = {};

export function chooseFile(input: HTMLInputElement): void {
  const name = nextFile.name ?? acceptedName(input);
  const kind = KINDS[name.replace(/^.*\./, "").toLowerCase().replace("jpeg", "jpg")];
  const bytes = nextFile.text ?? Uint8Array.from(kind?.content() ?? "sample", (byte) => byte.charCodeAt(0));
  const chosen = new DataTransfer();
  chosen.items.add(new File([bytes], name, { type: kind?.type }));
  input.files = chosen.files;
  // A real picker answers after the click's handlers have returned.
  queueMicrotask(() => {
    input.dispatchEvent(new Event("input", { bubbles: true }));
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
