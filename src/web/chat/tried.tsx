import { useState } from "react";
import type { Run } from "../../api/client.ts";
import { messagesOf, preventsVerified } from "../../api/gaps.ts";
import { Dialog } from "../ui/dialog.tsx";
import { counted } from "../ui/wording.ts";

type Picture = { caption: string; screenshot?: string };

function Remarks({ title, items }: { title: string; items: string[] }) {
  return (
    items.length > 0 && (
      <section className="small" aria-label={title}>
        <strong>{title}</strong>
        <ul className="remarks muted">
          {items.map((item) => (
            <li key={item}>{item}</li>
          ))}
        </ul>
      </section>
    )
  );
}

/** What the checks did in the app, and what they left out. */
export function Tried({ run }: { run: Pick<Run, "gates" | "gaps" | "coverage"> }) {
  const [shown, setShown] = useState<Picture>();
  const pictures: Picture[] = run.gates.flatMap(({ tried = [], faults }) => [
    ...faults.map(({ message, screenshot }) => ({
      caption: `Went wrong: ${message.split("\n")[0]}`,
      screenshot,
    })),
    ...tried,
  ]);
  const strip = pictures.filter(({ screenshot }) => screenshot);
  const journeys = run.gates.flatMap((gate) => gate.journeys ?? []);
  return (
    <>
      {strip.length > 0 && (
        <ul className="plain tried" aria-label="What was tried">
          {strip.map((picture) => (
            <li key={picture.caption + picture.screenshot}>
              <button type="button" onClick={() => setShown(picture)}>
                <img
                  src={picture.screenshot}
                  alt=""
                  loading="lazy"
                  // Pictures are removed with an old run's steps.
                  onError={(event) => event.currentTarget.remove()}
                />
                <span className="small muted">{picture.caption}</span>
              </button>
            </li>
          ))}
        </ul>
      )}
      {run.coverage && (
        <p className="small muted">
          {run.coverage.pages.ran} of {counted(run.coverage.pages.total, "page")} and{" "}
          {run.coverage.dataCalls.ran} of {counted(run.coverage.dataCalls.total, "data call")} ran.
        </p>
      )}
      <Remarks
        title="Why it isn't verified"
        items={run.gaps.filter(preventsVerified).map(({ message }) => message)}
      />
      <Remarks title="Works differently now" items={messagesOf(run.gaps, "asked_for")} />
      <Remarks title="Not checked" items={messagesOf(run.gaps, "not_reached")} />
      <Remarks
        title="Saved checks that this change touched"
        items={journeys.map(({ file, change }) => `${file} was ${change}.`)}
      />
      {shown && (
        <Dialog title={shown.caption} onClose={() => setShown(undefined)}>
          <img className="tried-large" src={shown.screenshot} alt={shown.caption} />
        </Dialog>
      )}
    </>
  );
}
