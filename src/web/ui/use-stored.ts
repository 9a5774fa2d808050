import { useState } from "react";

/** Text that outlasts a reload of this tab. */
export function useStored(key: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  return [
    text,
    (next) => {
      sessionStorage.setItem(key, next);
      setText(next);
    },
  ];
}
