// The unique keys whose values an app counts up by itself, as it does for invoices.

const NUMBER =
  /(^|_)(number|num|no|nr|numero|nummer|token|code|codigo|folio|ref|reference|serial|protocolo)(_|$)/i;
const DOCUMENT =
  /invoice|order|receipt|quot|estimate|ticket|bill|fa[ck]?tur|pedido|orcamento|rechnung|recibo/i;

/** Beside an owner or a parent, a number may be a seat's or a lesson's, and a clash then a rule. */
export function numberColumnOf(table: string, key: string[]): string | undefined {
  const [column = "", ...more] = key.filter((name) => !/(^|_)id$|_by$/.test(name));
  const isCounted = key.length === 1 || DOCUMENT.test(`${table} ${column}`);
  return more.length === 0 && NUMBER.test(column) && isCounted ? column : undefined;
}
