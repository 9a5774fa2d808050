import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";

type Props = { summary: ReactNode; startsOpen?: boolean; className?: string; children(): ReactNode };

/** Its content is rendered only while open, which keeps a long run light. */
export function Disclosure({ summary, startsOpen = false, className = "", children }: Props) {
  const [isOpen, setOpen] = useState(startsOpen);
  // It also opens when a reason to comes later, and never closes by itself.
  useEffect(() => setOpen((wasOpen) => wasOpen || startsOpen), [startsOpen]);
  return (
    <details
      className={`disclosure ${className}`}
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        {summary}
        <ChevronRight className="chevron" aria-hidden />
      </summary>
      {isOpen && children()}
    </details>
  );
}
