import { expect, test } from "vitest";
import { appWith, check, home, previewsForFile, withDependencies } from "../../preview/apps.ts";

const previews = previewsForFile();

const wizard = (last: string) =>
  appWith({
    ...withDependencies({ "framer-motion": "^12" }),
    ...home(`import { AnimatePresence, motion } from "framer-motion";
import { useState } from "react";
export function Home() {
  const [step, setStep] = useState(0);
  const [name, setName] = useState("");
  const slide = { initial: { opacity: 0, x: 400 }, animate: { opacity: 1, x: 0 }, exit: { opacity: 0, x: -400 }, transition: { duration: 0.8 } };
  return <main><AnimatePresence mode="wait">
    {step === 0 && <motion.section key="who" {...slide}><h1>Who</h1>
      <form onSubmit={(event) => { event.preventDefault(); setStep(1); }}><input aria-label="Name" required value={name} onChange={(event) => setName(event.target.value)} /><button>Go on</button></form></motion.section>}
    {step === 1 && <motion.section key="when" {...slide}><h1>When</h1><button onClick={() => setStep(2)}>Tomorrow</button></motion.section>}
    {step === 2 && <motion.section key="sure" {...slide}><h1>Sure?</h1><button onClick={() => { ${last} }}>Book</button></motion.section>}
  </AnimatePresence></main>;
}`),
  });

test("a wizard whose steps slide out and in is followed to its end", async () => {
  const { use } = await check(previews, wizard("JSON.parse(name);"));
  expect(use.faults.map(({ message }) => message)).toEqual([expect.stringContaining("SyntaxError")]);
  expect(use.faults[0].steps.at(-1)).toEqual({ click: "Book" });
});

test("what is still sliding in doesn't make the page too wide", async () => {
  const { verified, text } = await check(previews, wizard("setStep(0);"));
  expect(verified, text).toBe(true);
});

test("a page is used once its splash screen has gone", async () => {
  const { use } = await check(
    previews,
    appWith(
      home(`import { useEffect, useState } from "react";
export function Home() {
  const [isOpening, setOpening] = useState(true);
  useEffect(() => void setTimeout(setOpening, 3500, false), []);
  return <main>{isOpening && <p className="fixed inset-0 bg-white">Salon</p>}<button onClick={() => JSON.parse("")}>Book</button></main>;
}`),
    ),
  );
  expect(use.faults.map(({ message }) => message)).toEqual([expect.stringContaining("SyntaxError")]);
});
