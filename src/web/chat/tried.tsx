import type { Run, TriedAs } from "../../api/client.ts";
import { messagesOf, preventsVerified } from "../../api/gaps.ts";
import { counted, listed } from "../ui/wording.ts";
import { mishapsOf } from "./fault-words.ts";
import { Pictures } from "./pictures.tsx";

const PEOPLE = { visitor: "a visitor", member: "a signed-in member", second_member: "a second member" };

const inWords = ({ kind, role }: TriedAs): string => (kind === "role" ? `the role “${role}”` : PEOPLE[kind]);

function Fact({ title, items }: { title: string; items: string[] }) {
  return (
    items.length > 0 && (
      <p className="small">
        <strong>{title}</strong> <span className="muted">{listed(items)}</span>
      </p>
    )
  );
}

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
  const pictures = [
    ...mishapsOf(run.gates).map(({ sentence, screenshot }) => ({ caption: sentence, screenshot })),
    ...run.gates.flatMap((gate) => gate.tried ?? []),
  ];
  const journeys = run.gates.flatMap((gate) => gate.journeys ?? []);
  const pages = run.gates.flatMap((gate) => gate.pages ?? []);
  const routes = (isReached: boolean) =>
    pages.filter(({ ran }) => ran === isReached).map(({ route }) => route);
  return (
    <>
      <Pictures label="What was tried" pictures={pictures} />
      <Fact title="Tried as" items={run.gates.flatMap((gate) => gate.triedAs ?? []).map(inWords)} />
      <Fact title="Pages reached" items={routes(true)} />
      <Fact title="Pages not reached" items={routes(false)} />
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
    </>
  );
}
