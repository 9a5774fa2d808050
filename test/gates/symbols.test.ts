// @tags quick
import { expect, test } from "vitest";
import { feedersOf } from "../../src/gates/symbols.ts";

/** Each file has one declaration, which it exports, and imports those of the files that it uses. */
function symbolsOf(files) {
  return new Map(
    Object.entries(files).flatMap(([file, used]) => [
      [`${file}#it`, { file, hasMarkup: /^[A-Z]/.test(file), uses: used.map((one) => `${file}#${one}`) }],
      [`${file}#export it`, { file, uses: [`${file}#it`] }],
      ...used.map((one) => [`${file}#${one}`, { file, uses: [`${one}#export it`] }]),
    ]),
  );
}

test("data flows to a component from those that show it and from their hooks, and not from components beside it", () => {
  const symbols = symbolsOf({
    App: ["Orders", "Stock"],
    Orders: ["Row", "Bell", "useOrders"],
    Stock: ["useStock"],
    Row: [],
    Bell: ["useMail"],
    useOrders: ["fetchOrders"],
    ...Object.fromEntries(["fetchOrders", "useStock", "useMail"].map((file) => [file, ["client"]])),
    client: [],
  });
  expect([...feedersOf(["Row"], symbols)].sort()).toEqual([
    "App",
    "Orders",
    "Row",
    "fetchOrders",
    "useOrders",
  ]);
});
