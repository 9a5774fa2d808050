import { useSyncExternalStore } from "react";

const narrow = () => matchMedia("(max-width: 767px)");

function subscribe(onChange: () => void) {
  const query = narrow();
  query.addEventListener("change", onChange);
  return () => query.removeEventListener("change", onChange);
}

export function useIsMobile(): boolean {
  return useSyncExternalStore(
    subscribe,
    () => narrow().matches,
    () => false,
  );
}
