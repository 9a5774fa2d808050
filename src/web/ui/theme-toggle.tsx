import { SunMoon } from "lucide-react";
import { IconButton } from "./icon-button.tsx";

const STORAGE_KEY = "stagewright-theme";

export function applyStoredTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(STORAGE_KEY) ?? "light dark";
}

function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(
    STORAGE_KEY,
    (localStorage.getItem(STORAGE_KEY) ?? system) === "dark" ? "light" : "dark",
  );
  applyStoredTheme();
}

export function ThemeToggle() {
  return <IconButton icon={SunMoon} label="Switch between light and dark" onClick={toggleTheme} />;
}
