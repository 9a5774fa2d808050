import type { ReactNode } from "react";

export function CodeBlock({ label, children }: { label: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a box that scrolls must be reachable by keyboard.
    <figure className="code-block" tabIndex={0} aria-label={label}>
      <pre>{children}</pre>
    </figure>
  );
}
