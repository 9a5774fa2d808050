import { FilePenLine, MessageSquare, MousePointerClick, X } from "lucide-react";
import { type EditRequest, hasEnded, type Run, type RunEvent } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { ImportNotes } from "../import/import-report.tsx";
import { NoModelNotice } from "../model/model-dialog.tsx";
import type { PickedElement } from "../preview/preview-messages.ts";
import { useProject } from "../project/project-context.ts";
import { mayEdit } from "../project/roles.ts";
import { LockButton } from "../settings/locks.tsx";
import { ActionButton } from "../ui/action-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Empty, Problem } from "../ui/states.tsx";
import { placeOf } from "../ui/wording.ts";
import { Composer, type Message } from "./composer.tsx";
import { continueRun, waitingDraft } from "./drafts.ts";
import { RunView } from "./run-view.tsx";
import { useStickToBottom } from "./use-stick-to-bottom.ts";

type Props = {
  /** Newest first. */
  runs: Run[];
  showEarlier: (() => void) | undefined;
  picked: PickedElement | undefined;
  onUnpick(): void;
  onEvents(runId: string, events: RunEvent[]): void;
};

function DraftNote({ run }: { run: Run }) {
  const discard = useAction(() => api.discardDraft(run.id));
  return (
    <>
      <div className="row draft-note small">
        <FilePenLine className="muted" aria-hidden />
        <span className="grow">Your next message goes on from the unfinished work.</span>
        <ActionButton action={discard} className="button quiet">
          Discard draft
        </ActionButton>
      </div>
      <Problem error={discard.error} />
    </>
  );
}

export function Chat({ runs, showEarlier, picked, onUnpick, onEvents }: Props) {
  const { project, activeRun, choices, choose } = useProject();
  const scroller = useStickToBottom();
  const draft = activeRun ? undefined : waitingDraft(runs);
  // While someone else's run works, a prompt is a run of its own, which waits its turn.
  const ownRun = runs.find(({ status, memberId }) => !hasEnded(status) && memberId === project.you.memberId);
  const question =
    ownRun?.pending?.kind === "question" && !ownRun.pending.secret ? ownRun.pending : undefined;

  function start(request: EditRequest): Promise<Run> {
    return draft && request.mode === "build"
      ? continueRun(draft, choices, request)
      : api.edit(project.id, { ...request, reviewMigrations: true });
  }

  async function send({ prompt, images }: Message) {
    const pointer =
      picked &&
      `This is about the <${picked.tag}> element ${JSON.stringify(picked.text)} at ${placeOf(picked)}.`;
    const text = [prompt, pointer].filter(Boolean).join("\n\n");
    if (!ownRun) {
      await start({ ...choices, prompt: text, images });
    } else if (images.length > 0) {
      throw new Error("Images can't be sent while the agent works. Remove them, or wait for it to finish.");
    } else if (question) {
      await api.answer(ownRun.id, { id: question.id, text });
    } else {
      await api.sendMessage(ownRun.id, text);
    }
    onUnpick();
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  async function build(prompt: string) {
    const building = { ...choices, mode: "build" as const, role: undefined };
    await start({ ...building, prompt });
    choose(building);
  }

  const idlePlaceholder = activeRun
    ? "Ask for the next change…"
    : choices.mode === "plan"
      ? "Ask for a plan…"
      : "Ask for a change…";
  return (
    <section className="chat" aria-label="Chat">
      <div ref={scroller} className="chat-scroll">
        <div className="chat-runs">
          {showEarlier ? (
            <button type="button" className="button quiet" onClick={() => showEarlier()}>
              Show earlier messages
            </button>
          ) : (
            <ImportNotes startsOpen={runs.length === 0} />
          )}
          {runs.length === 0 && <Empty icon={MessageSquare} title="Ask for a change to begin" />}
          {runs.toReversed().map((run) => (
            <RunView key={run.id} run={run} runs={runs} build={build} onEvents={onEvents} />
          ))}
        </div>
      </div>
      {!mayEdit(project) && (
        <p className="padded small muted">You can view this project. Editors and its owner change it.</p>
      )}
      {mayEdit(project) && (
        <Composer
          storageKey={`project:${project.id}:prompt`}
          placeholder={question ? "Answer the question…" : ownRun ? "Tell the agent more…" : idlePlaceholder}
          choices={choices}
          onChoices={choose}
          send={send}
          context={
            <>
              {!activeRun && <NoModelNotice />}
              {activeRun && choices.supervised && !activeRun.supervised && (
                <p className="small muted">
                  This run began without the shield. Stop it and continue, to be asked before each change.
                </p>
              )}
              {draft && choices.mode === "build" && <DraftNote run={draft} />}
              {picked && (
                <span className="badge accent picked">
                  <MousePointerClick aria-hidden />
                  <span className="one-line">
                    {picked.tag} · {placeOf(picked)}
                  </span>
                  {picked.file && <LockButton path={picked.file} />}
                  <IconButton icon={X} label="Forget the selected element" onClick={onUnpick} />
                </span>
              )}
            </>
          }
        />
      )}
    </section>
  );
}
