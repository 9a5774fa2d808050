import { useEffect, useRef } from "react";

const NEAR_BOTTOM_PX = 80;

/** Keeps the newest content in view, unless the reader has scrolled up. */
export function useStickToBottom() {
  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) {
      return;
    }
    let lastHeight = 0;
    const observer = new ResizeObserver(() => {
      if (box.scrollTop + box.clientHeight >= lastHeight - NEAR_BOTTOM_PX) {
        box.scrollTop = box.scrollHeight;
      }
      lastHeight = box.scrollHeight;
    });
    observer.observe(box);
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return scroller;
}
