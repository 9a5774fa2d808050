import type { ReactNode } from "react";
import { toast as sonner } from "sonner";

type Notice = {
  title?: ReactNode;
  description?: ReactNode;
  variant?: "default" | "destructive";
  duration?: number;
};

/** The older way to show a toast. */
export function toast({ title, variant, ...rest }: Notice) {
  const id = (variant === "destructive" ? sonner.error : sonner)(title, rest);
  return { id, dismiss: () => sonner.dismiss(id) };
}

export function useToast() {
  return { toast, dismiss: sonner.dismiss };
}
