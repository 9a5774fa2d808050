import { useState } from "react";
import type { Run } from "../../api/client.ts";
import { Dialog } from "../ui/dialog.tsx";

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
export function Tried({ run }: { run: Pick<Run, "gates" | "unverified"> }) {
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
      <Remarks title="Not checked" items={run.unverified} />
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
