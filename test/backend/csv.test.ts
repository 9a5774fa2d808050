import { expect, test } from "vitest";
import { endsWithTotal, valuesOf } from "../../src/backend/moving/cell-values.ts";
import { readCsv } from "../../src/backend/moving/read-csv.ts";

const COLUMNS = [
  { name: "full_name", type: "text", category: "S" },
  { name: "price", type: "numeric", category: "N" },
  { name: "sold_on", type: "date", category: "D" },
  { name: "size", type: "size", category: "E", labels: ["small", "large"] },
  { name: "tags", type: "text[]", category: "A" },
];

function read(content) {
  const sheet = readCsv(
    Buffer.from(content),
    COLUMNS.map(({ name }) => name),
  );
  return valuesOf(
    sheet,
    sheet.columns.map((name) => COLUMNS.find((column) => column.name === name)),
  );
}

const EUROPEAN = "Full Name;PRICE;Sold on\r\nZoë, B.;1.234,50 €;31.01.2026\r\n";

test.each([
  ["clean", 'full_name,price,sold_on\n"Zoë, B.",1234.50,2026-01-31'],
  ["with a BOM, semicolons and decimal commas", `\uFEFF${EUROPEAN}`],
  ["in UTF-16 with tabs", Buffer.from(`\uFEFF${EUROPEAN.replaceAll(";", "\t")}`, "utf16le")],
  ["in Windows-1252", Buffer.from(EUROPEAN.replace("€", "\x80"), "latin1")],
  ["with Excel's sep line and CR line ends", `sep=;\r${EUROPEAN.replaceAll("\n", "")}`],
  ["typed with spaces", 'full_name, price, sold_on\n"Zoë, B.", "1,234.50", 2026-01-31'],
  ["copied from a chat", `\`\`\`csv\n${EUROPEAN}\`\`\`\n`],
  [
    "under a title, with empty rows and columns",
    'Price list,,,\n,,,\nfullName,Price ,sold_on,\n"Zoë, B.","$1,234.50",01/31/2026,\n,,,\n',
  ],
])("a file %s gives the same row", (_how, content) => {
  expect(read(content)).toEqual([["Zoë, B.", "1234.50", "2026-01-31"]]);
});

test("an export's formulas, lists and blanks come back as they were", () => {
  expect(read('full_name,tags,size,price\n\'=1+1,"[""a,b"",null]",Large,')).toEqual([
    ["=1+1", '{"a,b",NULL}', "large", undefined],
  ]);
});

test("an accountant's minus and wide digits are figures", () => {
  expect(read("price\n12.50-\n(3.00)\n１２")).toEqual([["-12.50"], ["-3.00"], ["12"]]);
});

test.each([
  ["Total,7.50", true],
  ["Total,4.20", false],
  ["Tea,7.50", false],
])("a last row %s is the sum of the others: %s", (last, isSum) => {
  expect(endsWithTotal(read(`full_name,price\nJam,3\nBun,4.50\n${last}`), COLUMNS)).toBe(isSum);
});

test("one date that can only be read one way decides the others", () => {
  expect(read("sold_on\n02/03/2026\n13/03/2026")).toEqual([["2026-03-02"], ["2026-03-13"]]);
});

test.each([
  ["sold_on\n02/03/2026", "In row 2, sold_on is 02/03/2026, which could be more than one day"],
  ["full_name;price\nAnn;1.250", "could be thousands or a fraction"],
  ["full_name,phone\nAnn,1", 'no column for "phone"'],
  ["full_name,price\nLee, Ann,3", "Row 2 has a value under no heading"],
  ["full_name,Full name\na,b", "Two headings"],
  ['full_name,price\nAnn,1\n"Bob,2', "row 3 is never closed"],
  ["Ann,3", "these headings: full_name, price"],
  ["full_name\n", "no rows"],
  ["PK\x03\x04", "Save the sheet as CSV"],
])("%j is refused", (content, cause) => expect(() => read(content)).toThrow(cause));
