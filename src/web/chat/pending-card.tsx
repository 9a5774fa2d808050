import { Timer } from "lucide-react";
import { useEffect, useRef } from "react";
import type { Answer, Approval, Pending, Question } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ImpactNotes } from "../database/impact.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Diff } from "../ui/diff.tsx";
import { onSubmitFields } from "../ui/form.tsx";
import { Problem } from "../ui/states.tsx";
import { minutesAndSeconds, useNow } from "../ui/time.ts";
import { useWindowEvent } from "../ui/use-window-event.ts";
import { ToolInput } from "./tool-card.tsx";

type Reply = (answer: Omit<Answer, "id">) => void;

function QuestionForm({ question, reply }: { question: Question; reply: Reply }) {
  return (
    <>
      <div className="row wrap">
        {question.choices?.map((text) => (
          <button key={text} type="button" className="button choice" onClick={() => reply({ text })}>
            {text}
          </button>
        ))}
      </div>
      <form className="row" onSubmit={onSubmitFields(({ text }) => reply({ text }))}>
        <input
          name="text"
          type={question.secret ? "password" : "text"}
          className="grow"
          aria-label="Your answer"
          placeholder={question.secret ? `Stored encrypted as ${question.secret}` : "Your answer"}
          autoComplete="off"
          required
        />
        <button type="submit" className="button primary">
          Answer
        </button>
      </form>
    </>
  );
}

function ApprovalForm({ approval, reply }: { approval: Approval; reply: Reply }) {
  useWindowEvent("keydown", (event) => {
    // A key that another control has a use for, or one held down since the last card, decides nothing.
    const target = event.target as Element;
    const isTaken = target.closest(
      event.key === "Enter"
        ? "a, button, input, textarea, select, summary, dialog, [contenteditable]"
        : "dialog, [contenteditable]",
    );
    if ((event.key === "Enter" || event.key === "Escape") && !isTaken && !event.repeat) {
      reply({ approve: event.key === "Enter" });
    }
  });

  return (
    <>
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
          <button type="button" className="button" onClick={() => reply({ approve: true, approveAll: true })}>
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

export function PendingCard({ runId, pending }: { runId: string; pending: Pending }) {
  const now = useNow(true);
  const card = useRef<HTMLElement>(null);
  const answer = useAction((reply: Omit<Answer, "id">) => api.answer(runId, { id: pending.id, ...reply }));
  const reply: Reply = (given) => answer.isPending || answer.isSuccess || answer.mutate(given);

  useEffect(() => {
    // Taking the focus from someone who is typing would turn their next Enter into an approval.
    const focused = document.activeElement;
    const isTyping = focused?.matches("textarea:not(:placeholder-shown), input, [contenteditable], iframe");
    if (!isTyping) {
      card.current?.focus();
    }
  }, []);

  const isQuestion = pending.kind === "question";
  return (
    <section
      ref={card}
      tabIndex={-1}
      className="card pending stack"
      aria-label={isQuestion ? "Question" : "Approval"}
    >
      <div className="row">
        <strong className="grow" role="alert">
          {isQuestion
            ? pending.question
            : pending.tool === "ask_human"
              ? `Let the app reach ${pending.url}?`
              : `Allow ${pending.tool}${pending.path ? ` on ${pending.path}` : ""}?`}
        </strong>
        <span className="badge" role="timer" aria-label="Time left">
          <Timer aria-hidden /> {minutesAndSeconds(Date.parse(pending.expiresAt) - now)}
        </span>
      </div>
      {isQuestion ? (
        <QuestionForm question={pending} reply={reply} />
      ) : (
        <ApprovalForm approval={pending} reply={reply} />
      )}
      <Problem error={answer.error} />
    </section>
  );
}
