import { FileText, ShieldAlert } from "lucide-react";
import { Disclosure } from "../ui/disclosure.tsx";
import { mishapsOf } from "./fault-words.ts";
import { Pictures } from "./pictures.tsx";
import { RawCall } from "./raw-call.tsx";
import type { ToolStep } from "./steps.ts";

const MAX_SHOWN = 3;

/** What the gates kept from customers in one try. */
export function Caught({ runId, step }: { runId: string; step: ToolStep }) {
  const mishaps = mishapsOf(step.failedGates ?? []);
  return (
    <section className="card caught" aria-label="Caught by the checks">
      <p className="aside muted">
        <ShieldAlert className="warn-text" aria-hidden /> Caught before anyone met it
      </p>
      {mishaps.slice(0, MAX_SHOWN).map(({ sentence, screenshot }) => (
        <div key={sentence} className="mishap">
          <p className="grow">{sentence}.</p>
          <Pictures
            label="What it looked like"
            pictures={[{ caption: sentence, screenshot }]}
            hasCaptions={false}
          />
        </div>
      ))}
      {mishaps.length > MAX_SHOWN && <p className="small muted">And {mishaps.length - MAX_SHOWN} more.</p>}
      <Disclosure
        className="step"
        summary={
          <>
            <FileText aria-hidden />
            <span className="grow">What the agent was told</span>
          </>
        }
      >
        {() => <RawCall runId={runId} step={step} />}
      </Disclosure>
    </section>
  );
}
