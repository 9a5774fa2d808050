import { MessageSquare, MousePointerClick, X } from "lucide-react";
import { useEffect, useRef } from "react";
import { type EditRequest, hasEnded, type Run, type RunEvent } from "../../api/client.ts";
import { api } from "../api.ts";
import type { PickedElement } from "../preview/preview-messages.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Empty } from "../ui/states.tsx";
import { useStored } from "../ui/use-stored.ts";
import { Composer } from "./composer.tsx";
import { RunView } from "./run-view.tsx";

const NEAR_BOTTOM_PX = 80;

type Props = {
  projectId: string;
  /** Newest first. */
  runs: Run[];
  picked: PickedElement | undefined;
  onUnpick(): void;
  onEvents(runId: string, events: RunEvent[]): void;
};

function placeOf({ file, line }: PickedElement): string {
  return [file, line].filter(Boolean).join(":");
}

/** Keeps the newest content in view, unless the reader has scrolled up. */
function useStickToBottom() {
  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) {
      return;
    }
    let lastHeight = 0;
    const observer = new ResizeObserver(() => {
      if (box.scrollTop + box.clientHeight >= lastHeight - NEAR_BOTTOM_PX) {
        box.scrollTop = box.scrollHeight;
      }
      lastHeight = box.scrollHeight;
    });
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return scroller;
}

export function Chat({ projectId, runs, picked, onUnpick, onEvents }: Props) {
  const [text, setText] = useStored(`prompt:${projectId}`);
  const scroller = useStickToBottom();
  const [latest] = runs;

  async function send(request: EditRequest) {
    const pointer =
      picked &&
      `This is about the <${picked.tag}> element ${JSON.stringify(picked.text)} at ${placeOf(picked)}.`;
    await api.edit(projectId, {
      ...request,
      reviewMigrations: true,
      prompt: [request.prompt, pointer].filter(Boolean).join("\n\n"),
    });
    onUnpick();
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  const pickedChip = picked && (
    <span className="badge accent picked">
      <MousePointerClick aria-hidden />
      <span className="one-line">
        {picked.tag} · {placeOf(picked)}
      </span>
      <IconButton icon={X} label="Forget the selected element" onClick={onUnpick} />
    </span>
  );
  return (
    <section className="chat" aria-label="Chat">
      <div ref={scroller} className="chat-scroll">
        <div className="chat-runs">
          {!latest && <Empty icon={MessageSquare} title="Ask for a change to begin" />}
          {runs.toReversed().map((run) => (
            <RunView key={run.id} run={run} isLatest={run === latest} onEvents={onEvents} />
          ))}
        </div>
      </div>
      <Composer
        text={text}
        onText={setText}
        placeholder="Ask for a change…"
        isBlocked={latest && !hasEnded(latest.status)}
        send={send}
        context={pickedChip}
      />
    </section>
  );
}
