import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

export function IconButton({
  icon: Icon,
  label,
  ...button
}: { icon: LucideIcon; label: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="button quiet icon" aria-label={label} title={label} {...button}>
      <Icon aria-hidden />
    </button>
  );
}
