import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Spinner } from "./states.tsx";

type Props = {
  action: { isPending: boolean; mutate(input: undefined): void };
  className?: string;
  icon?: LucideIcon;
  disabled?: boolean;
  children: ReactNode;
};

/** Starts an action that takes no input, once, and shows that it is under way. */
export function ActionButton({
  action,
  className = "button primary",
  icon: Icon,
  disabled,
  children,
}: Props) {
  return (
    <button
      type="button"
      className={className}
      disabled={disabled || action.isPending}
      aria-busy={action.isPending}
      onClick={() => action.mutate(undefined)}
    >
      {action.isPending ? <Spinner /> : Icon && <Icon aria-hidden />} {children}
    </button>
  );
}
