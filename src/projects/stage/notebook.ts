import { randomUUID } from "node:crypto";
import { z } from "zod";
import { Refusal } from "../../platform/errors.ts";
import { withEndingsOf, withoutBom } from "./text-file.ts";

const MAX_OUTPUT_LENGTH = 2000;

const multiline = z.union([z.string(), z.array(z.string())]);
const outputSchema = z.looseObject({
  text: multiline.optional(),
  data: z.looseObject({ "text/plain": multiline.optional() }).optional(),
  evalue: z.string().optional(),
});
const cellSchema = z.looseObject({
  id: z.string().optional(),
  cell_type: z.string(),
  source: multiline,
  outputs: z.array(outputSchema).optional(),
});
const notebookSchema = z.looseObject({ cells: z.array(cellSchema), nbformat_minor: z.number().optional() });

type Notebook = z.infer<typeof notebookSchema>;
type Cell = z.infer<typeof cellSchema>;

export type CellEdit = {
  /** A cell's id, or its number from 0. */
  cell?: string;
  mode: "replace" | "insert" | "delete";
  source: string;
  type?: "code" | "markdown";
};

function parseNotebook(path: string, text: string): Notebook {
  try {
    const notebook = JSON.parse(withoutBom(text));
    // The original is kept, because the parsed copy has its keys in another order.
    notebookSchema.parse(notebook);
    return notebook;
  } catch {
    throw new Refusal(`${path} is not a Jupyter notebook of format 4. Replace it whole with Write.`);
  }
}

function joined(text: z.infer<typeof multiline> | undefined): string {
  return [text ?? ""].flat().join("");
}

export function notebookText(path: string, bytes: Buffer): string {
  const cells = parseNotebook(path, bytes.toString()).cells.map(
    ({ id, cell_type, source, outputs = [] }, index) => {
      const shown = outputs.map(({ text, data, evalue }) =>
        joined(text ?? data?.["text/plain"] ?? evalue ?? "(not text)"),
      );
      const results = shown.map((output) => `\n[output]\n${output.slice(0, MAX_OUTPUT_LENGTH).trimEnd()}`);
      return `[cell ${index}${id ? `, id ${id}` : ""}, ${cell_type}]\n${joined(source)}${results.join("")}`;
    },
  );
  return cells.join("\n") || "The notebook has no cells.";
}

/** Outputs of the old source would be wrong for the new, so they go. */
function withSource({ outputs: _stale, execution_count: _count, ...cell }: Cell, edit: CellEdit): Cell {
  const cell_type = edit.type ?? cell.cell_type;
  const source = edit.source.split(/(?<=\n)/).filter(Boolean);
  return { ...cell, cell_type, source, ...(cell_type === "code" && { execution_count: null, outputs: [] }) };
}

export function editNotebook(path: string, text: string, edit: CellEdit): string {
  const notebook = parseNotebook(path, text);
  const { cells } = notebook;
  const byId = cells.findIndex(({ id }) => id !== undefined && id === edit.cell);
  const index =
    byId >= 0
      ? byId
      : cells.findIndex((_, number) => [`${number}`, `cell-${number}`].includes(edit.cell ?? ""));
  const cell = cells[index];

  if (edit.mode === "insert" && (cell || edit.cell === undefined)) {
    // Cells have ids from format 4.5 on, and may not before.
    const id = (notebook.nbformat_minor ?? 0) >= 5 ? randomUUID().slice(0, 8) : undefined;
    cells.splice(index + 1, 0, withSource({ cell_type: "code", id, metadata: {}, source: [] }, edit));
  } else if (cell) {
    cells.splice(index, 1, ...(edit.mode === "delete" ? [] : [withSource(cell, edit)]));
  } else {
    throw new Refusal(
      `${path} has no such cell. Give a cell's id, or its number from 0 to ${cells.length - 1}.`,
    );
  }
  return withEndingsOf(text, `${JSON.stringify(notebook, null, /^[ \t]+/m.exec(text)?.[0] ?? " ")}\n`);
}
