import type { ReactNode } from "react";
import { Link } from "react-router";
import { ThemeToggle } from "./theme-toggle.tsx";

export function TopBar({ title, children }: { title?: ReactNode; children?: ReactNode }) {
  return (
    <header className="top-bar">
      <Link to="/" className="brand" aria-label="Stagewright home">
        <img src="/assets/icon.svg" alt="" width={26} height={26} />
        {!title && "Stagewright"}
      </Link>
      {title}
      <span className="grow" />
      {children}
      <ThemeToggle />
    </header>
  );
}
