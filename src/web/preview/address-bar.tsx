import { useState } from "react";

type Props = { path: string; pages: string[]; isInProgress: boolean; onGo(path: string): void };

/** "about", "/about" and a whole address all lead to a page of this app. */
function pathOf(typed: string): string {
  const url = URL.parse(typed.trim(), "http://app/");
  return url?.pathname.startsWith("/") ? url.pathname + url.search + url.hash : "/";
}

export function AddressBar({ path, pages, isInProgress, onGo }: Props) {
  const [typed, setTyped] = useState<string>();
  return (
    <form
      className="address"
      onSubmit={(event) => {
        event.preventDefault();
        onGo(pathOf(typed ?? path));
        setTyped(undefined);
      }}
    >
      {isInProgress && <span className="badge warn">In progress</span>}
      <input
        aria-label="Address"
        autoComplete="off"
        spellCheck={false}
        value={typed ?? path}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={() => setTyped(undefined)}
      />
      {pages.length > 1 && (
        <select aria-label="Pages" value="" onChange={({ target }) => onGo(target.value)}>
          <option value="" hidden>
            Pages
          </option>
          {pages.map((page) => (
            <option key={page}>{page}</option>
          ))}
        </select>
      )}
    </form>
  );
}
