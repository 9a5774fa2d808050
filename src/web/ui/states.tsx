import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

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

function messageFor(error: Error | string): string {
  if (error instanceof TypeError) {
    return "The service can't be reached. Check that it is running.";
  }
  return typeof error === "string" ? error : error.message;
}

export function Problem({ error }: { error: Error | string | null | undefined }) {
  if (!error) {
    return null;
  }
  return (
    <p className="notice bad" role="alert">
      <CircleAlert aria-hidden />
      {messageFor(error)}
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
