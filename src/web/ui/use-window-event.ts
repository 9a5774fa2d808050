import { useEffect, useEffectEvent } from "react";

/** Listens while the component is mounted. The handler always sees the latest render. */
export function useWindowEvent<Type extends keyof WindowEventMap>(
  type: Type,
  handle: (event: WindowEventMap[Type]) => void,
): void {
  const listener = useEffectEvent(handle);
  useEffect(() => {
    addEventListener(type, listener);
    return () => removeEventListener(type, listener);
  }, [type]);
}
