// What a person changed in a form is part of what the form saves.
import type { Entry } from "../actor.ts";
import type { Field, Form } from "../observations.ts";
import { type Agreement, buttonOf, callOn, formOf, moveOf, type Scene, sentIn } from "./agreement.ts";

/** A button with one of these for its whole name saves nothing. */
const DISMISSAL =
  /^(x icon|[×✕x]|cancel(ar)?|close|back|discard|annul(er|la|eren)|abbrechen|schließen|cerrar|fechar|fermer|chiudi|anuluj|iptal|batal|avbryt|отмена|закрыть|скасувати|取消|キャンセル|취소|إلغاء)$/i;

/** No other button of the form could be the one that a field is for. */
export function hasOneWayToSave(form: Form | undefined): boolean {
  const buttons = [...(form?.submits ?? []), ...(form?.otherButtons ?? [])];
  return buttons.filter(({ name }) => !DISMISSAL.test(name)).length <= 1;
}

const wordsIn = (name: string): string[] =>
  name
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[\p{L}\d]+/gu) ?? [];

/** By its label, or by its name in the code. A checkbox's label is often a sentence. */
export function isNamedFor({ name, hints, kind }: Field, column: { name: string; isFlag: boolean }): boolean {
  const wanted = wordsIn(column.name.replace(/^(is|has)_/, "")).join(" ");
  const names = [name, ...hints.split(" ")].map((one) => wordsIn(one).join(""));
  const isInLabel = kind === "toggle" && ` ${wordsIn(name).join(" ")} `.includes(` ${wanted} `);
  const isSame = [wanted, column.name].some((one) => names.includes(wordsIn(one).join("")));
  return column.isFlag === (kind === "toggle") && (isSame || isInLabel);
}

/** A tick or a small number can't be looked for in a request. */
export function wasSent({ to, label = to }: Entry, { kind, type }: Field, sent: string): boolean | undefined {
  const isFindable = kind !== "toggle" && !/^(number|range)$/.test(type) && to.length > 1;
  const starts = [to, label].map((text) => text.toLowerCase().slice(0, 10));
  return isFindable ? starts.some((start) => sent.includes(start)) : undefined;
}

function leftOut(scene: Scene): { field: Field; table: string; column: string }[] {
  const { before, after } = scene;
  const { rows, sent } = after.traffic;
  const form = formOf(scene);
  // Loose fields on a page may belong to a filter.
  const fields = form && (form.isReal || before?.screen.isCovered) ? form.fields : [];
  const written = rows.flatMap(({ columns }) => columns);
  return after.entered.flatMap((entry) => {
    const field = fields.find(({ name, nth }) => name === entry.name && nth === entry.nth);
    const mayBeElsewhere = !field || (wasSent(entry, field, sentIn(after)) ?? sent.length > 1);
    return mayBeElsewhere || field.type === "password" || entry.to === ""
      ? []
      : rows.flatMap(({ table, leftOut: columns }) =>
          columns
            .filter((column) => isNamedFor(field, column))
            // The app may have moved from `price` to `price_cents`.
            .filter(({ name }) => written.every((other) => !other.includes(name)))
            .map(({ name }) => ({ field, table, column: name })),
        );
  });
}

export const fieldIsStored: Agreement = {
  name: "field is stored",
  subjects: (scene) => (leftOut(scene).length > 0 ? [moveOf(scene)] : []),
  async test(_, scene) {
    const [lost] = leftOut(scene);
    return (
      lost && {
        message: `"${buttonOf(scene)}" doesn't keep "${lost.field.name}": what it sends to "${lost.table}" leaves out the column "${lost.column}".`,
        places: formOf(scene)?.places,
        request: callOn(lost.table),
        isWarning: !hasOneWayToSave(formOf(scene)),
      }
    );
  },
};
