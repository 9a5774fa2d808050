// Model-written. Japanese: no backend and no form element; keys, menus and localStorage.
import { casesOf } from "./variants.ts";

const BOARD = "src/components/Board.tsx";

const files = {
  "src/App.tsx": `import { NavLink, Route, Routes } from "react-router";
import { Board, Stats } from "@/components/Board";
export default function App() {
  return <><nav className="flex gap-4 p-3"><NavLink to="/">ボード</NavLink><NavLink to="/stats">統計</NavLink></nav>
    <Routes><Route path="/" element={<Board />} /><Route path="/stats" element={<Stats />} /></Routes></>;
}`,
  [BOARD]: `import { Ellipsis, Trash2 } from "lucide-react";
import { useEffect, useState } from "react";
type Card = { id: string; title: string; column: number; priority: string; made: number; due?: string };
const COLUMNS = ["未着手", "進行中", "完了"];
const LOOKS: Record<string, { colour: string }> = { 低: { colour: "gray" }, 中: { colour: "blue" }, 高: { colour: "red" } };
const stored = (): Card[] => JSON.parse(localStorage.getItem("cards") ?? "[]");
export function Board() {
  const [cards, setCards] = useState(stored);
  const [title, setTitle] = useState("");
  const [menu, setMenu] = useState<string>();
  const [open, setOpen] = useState<string>();
  useEffect(() => localStorage.setItem("cards", JSON.stringify(cards)), [cards]);
  const change = (id: string, more: Partial<Card>) => setCards(cards.map((card) => (card.id === id ? { ...card, ...more } : card)));
  const add = () => { setCards([...cards, { id: crypto.randomUUID(), title, column: 0, priority: "中", made: Date.now() }]); setTitle(""); };
  const shown = cards.find((card) => card.id === open);
  return <main className="p-3"><h1>タスク</h1>
    <input placeholder="新しいタスクを入力…" value={title} onChange={(e) => setTitle(e.target.value)} onKeyDown={(e) => e.key === "Enter" && title && add()} />
    <div className="flex gap-3 overflow-x-auto">{COLUMNS.map((name, column) => <section key={name} className="w-64 shrink-0"><h2>{name}</h2>
      {cards.filter((card) => card.column === column).map((card) => <div key={card.id} className="border p-2" style={{ color: LOOKS[card.priority]!.colour }}>
        <p className="cursor-pointer" onClick={() => setOpen(card.id)}>{card.title}</p>
        <time>{new Date(card.made).toLocaleDateString("ja")}</time>
        <button onClick={() => setMenu(card.id)}><Ellipsis /></button>
        {menu === card.id && <div className="grid" onClick={() => setMenu(undefined)}>
          {COLUMNS.map((to, index) => index !== column && <button key={to} onClick={() => change(card.id, { column: index })}>{to}へ</button>)}
        </div>}
      </div>)}
    </section>)}</div>
    {shown && <div className="fixed inset-0 grid place-items-center bg-black/40"><div className="grid gap-2 bg-white p-4">
      <h2>{shown.title}</h2>
      <select aria-label="優先度" value={shown.priority} onChange={(e) => change(shown.id, { priority: e.target.value })}>{["低", "中", "高"].map((p) => <option key={p}>{p}</option>)}</select>
      <button onClick={() => setCards(cards.filter((card) => card !== shown))}><Trash2 /></button>
      <button onClick={() => setOpen(undefined)}>閉じる</button>
    </div></div>}
  </main>;
}
export function Stats() {
  const cards = stored();
  return <main className="p-3"><h1>統計</h1><p>{cards.length} 件</p><ul>{cards.map((card) => <li key={card.id}>{card.title} {card.due?.slice(5)}</li>)}</ul></main>;
}`,
};

export const cases = casesOf(
  "board",
  { files },
  {
    broken: {
      "a date comes back from storage as text": [
        /toLocaleDateString/,
        [BOARD, "made: Date.now()", "made: new Date() as any"],
        [BOARD, "new Date(card.made).toLocale", "(card.made as any).toLocale"],
      ],
      "the last choice throws": [/colour/, [BOARD, ', 高: { colour: "red" }', ""]],
      "another page throws once there is a card": [/slice/, [BOARD, "due?.slice", "due!.slice"]],
      "deleting the open card throws": [
        /title/,
        [BOARD, "{shown && <div", "{open && <div"],
        [
          BOARD,
          "const shown = cards.find((card) => card.id === open);",
          "const shown = cards.find((card) => card.id === open)!;",
        ],
      ],
      "columns wider than a phone": [/scrolls sideways/, [BOARD, " overflow-x-auto", ""]],
      "a menu item throws": [/undefined/, [BOARD, "<time>", "{column === 2 && card.due!.length}<time>"]],
    },
  },
);
