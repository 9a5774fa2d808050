import { Timer } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef } from "react";
import type { Answer, Approval, Pending } from "../../api/client.ts";
import { goalOf } from "../../api/step-words.ts";
import { api, useAction } from "../api.ts";
import { ImpactNotes } from "../database/impact.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Diff } from "../ui/diff.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { minutesAndSeconds, useNow } from "../ui/time.ts";
import { QuestionForm } from "./question-form.tsx";
import { ToolInput } from "./raw-call.tsx";

type Reply = (answer: Omit<Answer, "id">) => void;

function ApprovalForm({ approval, reply }: { approval: Approval; reply: Reply }) {
  return (
    <>
      {approval.path && <code className="muted">{approval.path}</code>}
      {approval.impact && <p>{approval.impact.reasons.join(" ")}</p>}
      {approval.impact && <ImpactNotes impact={approval.impact} />}
      {approval.command && <CodeBlock label="Command">{approval.command}</CodeBlock>}
      {approval.diff && <Diff diff={approval.diff} />}
      {!approval.command && !approval.diff && <ToolInput input={approval.input} />}
      <div className="row wrap">
        <button type="button" className="button primary" onClick={() => reply({ approve: true })}>
          Approve <kbd>Enter</kbd>
        </button>
        {approval.scope && (
          <button
            type="button"
            className="button choice"
            onClick={() => reply({ approve: true, approveAll: true })}
          >
            Approve {approval.scope} for this run
          </button>
        )}
        <button type="button" className="button" onClick={() => reply({ approve: false })}>
          Reject <kbd>Esc</kbd>
        </button>
      </div>
    </>
  );
}

function headline(pending: Pending): string {
  if (pending.kind === "question") {
    return pending.question;
  }
  if (pending.tool === "ask_human") {
    return `Let the app reach ${pending.url}?`;
  }
  return `May the agent ${goalOf(pending.step)}?`;
}

function isInView(card: Element): boolean {
  const [own, view] = [card, card.closest(".chat-scroll") ?? card].map((one) =>
    one.getBoundingClientRect(),
  ) as [DOMRect, DOMRect];
  return own.height > 0 && own.top < view.bottom && own.bottom > view.top;
}

export function PendingCard({ runId, pending }: { runId: string; pending: Pending }) {
  const now = useNow(true);
  const card = useRef<HTMLElement>(null);
  const answer = useAction((reply: Omit<Answer, "id">) => api.answer(runId, { id: pending.id, ...reply }));
  const isSent = answer.isPending || answer.isSuccess;
  const reply: Reply = (given) => isSent || answer.mutate(given);

  useEffect(() => {
    // Taking the focus from anything else would turn a key that was meant for it into a decision.
    const focused = document.activeElement;
    if (focused === document.body || focused?.matches(".chat button:disabled")) {
      card.current?.focus();
    }
  }, []);

  function decideByKey({ key, target, currentTarget, repeat }: KeyboardEvent) {
    const isDecision = key === "Escape" || (key === "Enter" && target === currentTarget);
    if (pending.kind === "approval" && isDecision && !repeat && isInView(currentTarget)) {
      reply({ approve: key === "Enter" });
    }
  }

  return (
    <section
      ref={card}
      tabIndex={-1}
      className="card pending stack"
      aria-label={pending.kind === "question" ? "Question" : "Approval"}
      aria-busy={isSent}
      onKeyDown={decideByKey}
    >
      <div className="row">
        <strong className="grow" role="alert">
          {headline(pending)}
        </strong>
        {isSent && <Spinner />}
        <span className="badge" role="timer" aria-label="Time left">
          <Timer aria-hidden /> {minutesAndSeconds(Date.parse(pending.expiresAt) - now)}
        </span>
      </div>
      <fieldset className="stack" disabled={isSent}>
        {pending.kind === "question" ? (
          <QuestionForm question={pending} isSent={isSent} reply={reply} />
        ) : (
          <ApprovalForm approval={pending} reply={reply} />
        )}
      </fieldset>
      <Problem error={answer.error} />
    </section>
  );
}
