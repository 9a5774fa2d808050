// @tags quick
import { expect, test } from "vitest";
import { figuresIn, handoversIn, lostParts, markupIn } from "../../src/gates/map/removals.ts";

test.each([
  [handoversIn, "<Row onDelete={drop} /><Tip />", "<Tip /><Row onDelete={remove} />", []],
  [handoversIn, "<Row onDelete={drop} /><Tip />", "<Row />", ["onDelete", "<Tip"]],
  [markupIn, "<p>{row.name} </p><p>\n  {row.note}\n</p>", "<p>{row.name} </p><p></p>", ["{row.note}"]],
  [markupIn, "useState<Row[]>([])", "useState([])", []],
  [figuresIn, '<p className="gap-2">1,250.50</p>', "<p>{total}</p>", ["12505"]],
  [figuresIn, "1,250.50", "1250.5", []],
])("%#: what an edit took out", (partsOf, before, after, lost) => {
  expect(lostParts(before, after, partsOf)).toEqual(lost);
});
