import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Info, LoaderCircle, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { errorInWords } from "./wording.ts";

export function Spinner() {
  return <LoaderCircle className="spin" aria-hidden />;
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon aria-hidden />
      </span>
      <strong>{title}</strong>
      {children}
    </div>
  );
}

const NOTICE_ICONS = { good: CircleCheck, warn: TriangleAlert, accent: Info };

export function Notice({ tone, children }: { tone: keyof typeof NOTICE_ICONS; children: ReactNode }) {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div className={`notice ${tone}`} role="status">
      <Icon aria-hidden />
      <div className="row wrap grow">{children}</div>
    </div>
  );
}

export function Problem({ error }: { error: Error | string | null | undefined }) {
  if (!error) {
    return null;
  }
  return (
    <p className="notice bad" role="alert">
      <CircleAlert aria-hidden />
      {errorInWords(error)}
    </p>
  );
}

/** The loading and error states of a query. Data that was loaded stays up if a later fetch fails. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children(data: Data): ReactNode;
}) {
  if (query.data !== undefined) {
    return children(query.data);
  }
  if (query.error) {
    return (
      <div className="empty">
        <Problem error={query.error} />
        <button type="button" className="button" onClick={() => query.refetch()}>
          Try again
        </button>
      </div>
    );
  }
  return (
    <div className="empty" role="status" aria-label="Loading">
      <Spinner />
    </div>
  );
}
