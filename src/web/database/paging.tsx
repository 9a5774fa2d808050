import { useDeferredValue, useEffect, useState } from "react";

/** A search and a place in a list. A new search starts from the first page. */
export function usePaging() {
  const [typed, setTyped] = useState("");
  const [cursors, setCursors] = useState<string[]>([]);
  const search = useDeferredValue(typed);
  return { typed, setTyped, cursors, setCursors, page: { search, cursor: cursors.at(-1) } };
}

type Paging = ReturnType<typeof usePaging>;

export function Search({ paging, label }: { paging: Paging; label: string }) {
  return (
    <input
      type="search"
      className="grow"
      aria-label={label}
      placeholder={label}
      value={paging.typed}
      onChange={(event) => {
        paging.setTyped(event.target.value);
        paging.setCursors([]);
      }}
    />
  );
}

type PagerProps = { paging: Paging; next: string | null; isEmpty: boolean };

export function Pager({ paging: { cursors, setCursors }, next, isEmpty }: PagerProps) {
  // The last item of this page was deleted.
  useEffect(() => {
    if (isEmpty && cursors.length > 0) {
      setCursors(cursors.slice(0, -1));
    }
  }, [isEmpty, cursors, setCursors]);
  if (cursors.length === 0 && !next) {
    return null;
  }
  return (
    <div className="row">
      <button
        type="button"
        className="button"
        disabled={cursors.length === 0}
        onClick={() => setCursors(cursors.slice(0, -1))}
      >
        Previous
      </button>
      <span className="muted small">Page {cursors.length + 1}</span>
      <button
        type="button"
        className="button"
        disabled={!next}
        onClick={() => next && setCursors([...cursors, next])}
      >
        Next
      </button>
    </div>
  );
}
