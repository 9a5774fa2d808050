import type { ComponentProps } from "react";

/** The app keeps its own origin, for its storage, and can't navigate the studio. */
export function AppFrame({ title, ...frame }: ComponentProps<"iframe">) {
  return (
    <iframe
      title={title}
      sandbox="allow-scripts allow-same-origin allow-forms allow-popups allow-modals allow-downloads"
      allow="clipboard-write; fullscreen"
      {...frame}
    />
  );
}
