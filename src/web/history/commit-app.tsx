import { useRef, useState } from "react";
import { AppFrame } from "../preview/app-frame.tsx";
import { usePeople } from "../preview/people.ts";
import { readPreviewMessage } from "../preview/preview-messages.ts";
import { useWindowEvent } from "../ui/use-window-event.ts";

/** An earlier version, used by whoever uses the preview. Give it a new `key` for another address. */
export function CommitApp({ projectId, url }: { projectId: string; url: string }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const people = usePeople(projectId, () => {});
  const [name] = useState(people.frameName);
  useWindowEvent("message", ({ origin, source, data }) => {
    const isFromApp = origin === new URL(url).origin && source === frame.current?.contentWindow;
    const message = isFromApp ? readPreviewMessage(data) : undefined;
    if (message?.type === "storage") {
      people.keep(message.items);
    }
  });
  return <AppFrame ref={frame} title="Preview of this commit" className="grow" name={name} src={url} />;
}
