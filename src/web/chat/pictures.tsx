import { useState } from "react";
import { Dialog } from "../ui/dialog.tsx";

export type Picture = { caption: string; screenshot?: string };

/** Small pictures that open large. Two steps may end on the same screen, so only a repeat of both is left out. */
export function Pictures({
  label,
  pictures,
  hasCaptions = true,
}: {
  label: string;
  pictures: Picture[];
  hasCaptions?: boolean;
}) {
  const [shown, setShown] = useState<Picture>();
  // Pictures are removed with an old run's steps.
  const [gone, setGone] = useState<Picture["screenshot"][]>([]);
  const strip = pictures.filter(
    ({ screenshot, caption }, index) =>
      screenshot &&
      !gone.includes(screenshot) &&
      pictures.findIndex((other) => other.screenshot === screenshot && other.caption === caption) === index,
  );
  return (
    <>
      {strip.length > 0 && (
        <ul className="plain tried" aria-label={label}>
          {strip.map((picture) => (
            <li key={picture.screenshot + picture.caption}>
              <button type="button" onClick={() => setShown(picture)}>
                <img
                  src={picture.screenshot}
                  alt={hasCaptions ? "" : picture.caption}
                  loading="lazy"
                  onError={() => setGone((before) => [...before, picture.screenshot])}
                />
                {hasCaptions && <span className="small muted">{picture.caption}</span>}
              </button>
            </li>
          ))}
        </ul>
      )}
      {shown && (
        <Dialog title={shown.caption} onClose={() => setShown(undefined)}>
          <img className="tried-large" src={shown.screenshot} alt={shown.caption} />
        </Dialog>
      )}
    </>
  );
}
