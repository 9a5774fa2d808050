import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api } from "../api.ts";
import { useService } from "../service-context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded } from "../ui/states.tsx";
import { ModelForm } from "./model-form.tsx";

function ModelDialog({ onClose }: { onClose(): void }) {
  const settings = useQuery({ queryKey: ["model"], queryFn: () => api.modelSettings(), gcTime: 0 });
  return (
    <Dialog title="Choose a model" onClose={onClose}>
      <Loaded query={settings}>{(loaded) => <ModelForm settings={loaded} onDone={onClose} />}</Loaded>
    </Dialog>
  );
}

export function ModelButton({ className = "button", children }: { className?: string; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    useService().you === "admin" && (
      <>
        <button type="button" className={className} onClick={() => setOpen(true)}>
          {children}
        </button>
        {isOpen && <ModelDialog onClose={() => setOpen(false)} />}
      </>
    )
  );
}

export function NoModelNotice() {
  return (
    !useService().model && (
      <div className="row draft-note small">
        <span className="grow">Changes by chat need a model.</span>
        <ModelButton>Enter a key</ModelButton>
      </div>
    )
  );
}
