import { LogOut } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { api, useAction } from "../api.ts";
import { IconButton } from "./icon-button.tsx";
import { forgetStored } from "./stored.ts";
import { ThemeToggle } from "./theme-toggle.tsx";

export function TopBar({ title, children }: { title?: ReactNode; children?: ReactNode }) {
  const signOut = useAction(async () => {
    await api.endSession();
    forgetStored("preview:");
    location.assign("/");
  });
  return (
    <header className="top-bar">
      <Link to="/" className="brand" aria-label="Stagewright home">
        <img src="/assets/icon.svg" alt="" width={26} height={26} />
        {!title && "Stagewright"}
      </Link>
      {title}
      <span className="grow" />
      {children}
      <span className={title ? "row wide-only" : "row"}>
        <ThemeToggle />
        <IconButton icon={LogOut} label="Sign out" onClick={() => signOut.mutate(undefined)} />
      </span>
    </header>
  );
}
