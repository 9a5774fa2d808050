import type { ReactNode } from "react";
import { Disclosure } from "../ui/disclosure.tsx";

export function Group({
  title,
  whenEmpty,
  children,
}: {
  title: string;
  whenEmpty: string;
  children: ReactNode[];
}) {
  return (
    <section className="stack">
      <h2>{title}</h2>
      {children.length > 0 ? children : <p className="muted small">{whenEmpty}</p>}
    </section>
  );
}

export function Fold({
  name,
  note,
  startsOpen,
  children,
}: {
  name: string;
  note: string;
  startsOpen?: boolean;
  children: ReactNode;
}) {
  const summary = (
    <>
      <strong>{name}</strong> <span className="muted grow one-line">{note}</span>
    </>
  );
  return (
    <Disclosure className="tool-card" summary={summary} startsOpen={startsOpen}>
      {() => <div className="padded stack">{children}</div>}
    </Disclosure>
  );
}
