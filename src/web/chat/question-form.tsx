import { useEffect, useEffectEvent, useState } from "react";
import type { Question } from "../../api/client.ts";
import { useProject } from "../project/project-context.ts";
import { readStored, store } from "../ui/stored.ts";

type Props = { question: Question; isSent: boolean; reply(answer: { text: string }): void };

export function QuestionForm({ question, isSent, reply }: Props) {
  const promptKey = `project:${useProject().project.id}:prompt`;
  const [text, setText] = useState("");
  // When the time runs out, what was typed goes on as a message. A secret must not.
  const keepUnsent = useEffectEvent(() => {
    if (text.trim() && !isSent && !question.secret) {
      store(promptKey, [readStored<string>(promptKey), text].filter(Boolean).join("\n\n"));
    }
  });
  useEffect(() => () => keepUnsent(), []);
  return (
    <>
      <div className="row wrap">
        {question.choices?.map((choice) => (
          <button
            key={choice}
            type="button"
            className="button choice"
            onClick={() => reply({ text: choice })}
          >
            {choice}
          </button>
        ))}
      </div>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          text.trim() && reply({ text: text.trim() });
        }}
      >
        {/* An input would drop the line breaks of a pasted key. */}
        <textarea
          className={`boxed grow ${question.secret ? "secret" : ""}`}
          rows={1}
          aria-label="Your answer"
          placeholder={question.secret ? `Stored encrypted as ${question.secret}` : "Your answer"}
          autoComplete="off"
          spellCheck={!question.secret}
          required
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing) {
              event.preventDefault();
              event.currentTarget.form?.requestSubmit();
            }
          }}
        />
        <button type="submit" className="button primary">
          Answer
        </button>
      </form>
    </>
  );
}
