import type { ComponentProps, SubmitEvent } from "react";

export function Field({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="field">
      {label}
      <input {...input} />
    </label>
  );
}

/** A submit handler that gets the form's filled-in fields by name. */
export function onSubmitFields(handle: (fields: Record<string, string | undefined>) => void) {
  return (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const entries = [...new FormData(event.currentTarget)].map(([name, value]) => [
      name,
      String(value).trim() || undefined,
    ]);
    handle(Object.fromEntries(entries));
  };
}
