import type { ReactNode } from "react";

type Props = {
  action: { isPending: boolean; mutate(input: undefined): void };
  className?: string;
  children: ReactNode;
};

/** Starts an action that takes no input, and is disabled until it settles. */
export function ActionButton({ action, className = "button primary", children }: Props) {
  return (
    <button
      type="button"
      className={className}
      disabled={action.isPending}
      onClick={() => action.mutate(undefined)}
    >
      {children}
    </button>
  );
}
