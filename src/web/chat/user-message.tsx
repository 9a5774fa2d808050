import { type ReactNode, useState } from "react";

const LONG_TEXT = 500;
const MANY_LINES = 8;

/** What the user said. A long message is cut until they ask for all of it. */
export function UserMessage({
  text,
  author,
  children,
}: {
  text: string;
  author?: string;
  children?: ReactNode;
}) {
  const [isWhole, setWhole] = useState(false);
  const isLong = text.length > LONG_TEXT || text.split("\n").length > MANY_LINES;
  return (
    <div className="prompt">
      {author && <div className="small muted">{author}</div>}
      {children}
      <p className={isLong && !isWhole ? "clamped" : undefined}>{text}</p>
      {isLong && (
        <button
          type="button"
          className="link small"
          aria-expanded={isWhole}
          onClick={() => setWhole(!isWhole)}
        >
          {isWhole ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  );
}
