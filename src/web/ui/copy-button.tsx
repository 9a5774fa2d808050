import { useMutation } from "@tanstack/react-query";
import { Check, Copy } from "lucide-react";

export function CopyButton({ text, label }: { text: string; label: string }) {
  // Without HTTPS a browser has no clipboard to offer.
  const copy = useMutation({ mutationFn: async () => navigator.clipboard.writeText(text) });
  return (
    <button
      type="button"
      className="button"
      aria-label={copy.isIdle ? label : undefined}
      onClick={() => copy.mutate()}
      onBlur={copy.reset}
    >
      {copy.isSuccess ? <Check aria-hidden /> : <Copy aria-hidden />}
      <span aria-live="polite">
        {copy.isSuccess ? "Copied" : copy.isError ? "Select it to copy" : "Copy"}
      </span>
    </button>
  );
}
