// One file with no script. All that comes from the app goes through `html`, which escapes it.
import { readFileSync } from "node:fs";
import { html, raw } from "hono/html";
import { describeStep } from "../../api/journeys.ts";
import type { Fault, GateReport, GateResult } from "../../gates/report.ts";
import { coverageInWords, HEADLINES, verdictOf } from "./summary.ts";

const STYLE = readFileSync(new URL("./report.css", import.meta.url), "utf8");

const picture = (image: Uint8Array, caption: string) =>
  html`<img alt="${caption}" src="data:image/jpeg;base64,${Buffer.from(image).toString("base64")}" />`;

function placeOf({ route, file, line }: Fault): string {
  return [route, file && [file, line].filter(Boolean).join(":")].filter(Boolean).join(", ");
}

function faultPart(fault: Fault) {
  const { message, reply, steps, image } = fault;
  return html`<article>
    <p><code>${placeOf(fault)}</code></p>
    <p class="message">${message}</p>
    ${reply && html`<p>The backend's reply: <code>${reply}</code></p>`}
    ${steps && html`<ol>${steps.map((step) => html`<li>${describeStep(step)}</li>`)}</ol>`}
    ${image && picture(image, "The page after these steps")}
  </article>`;
}

function listPart(title: string, faults: Fault[] = []) {
  const items = faults.map((fault) => html`<li><code>${placeOf(fault)}</code> ${fault.message}</li>`);
  return faults.length > 0
    ? html`<details><summary>${title}: ${faults.length}</summary><ul>${items}</ul></details>`
    : "";
}

function gatePart({ gate, status, note, faults, warnings, oldFaults, pictures = [] }: GateResult) {
  const figures = pictures.map(
    ({ caption, image }) => html`<figure>${picture(image, "")}<figcaption>${caption}</figcaption></figure>`,
  );
  return html`<section>
    <h2>${gate}: <span class="${status}">${status}</span></h2>
    ${note && html`<p>${note}</p>`} ${faults.map(faultPart)} ${listPart("Warnings", warnings)}
    ${listPart("Faults that the base has too", oldFaults)}
    <div class="pictures">${figures}</div>
  </section>`;
}

export async function htmlReport(name: string, report: GateReport): Promise<string> {
  const { results, gaps, coverage } = report;
  const failedFirst = results.toSorted(
    (a, b) => Number(b.status === "failed") - Number(a.status === "failed"),
  );
  const page = await html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width" />
      <meta http-equiv="content-security-policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'" />
      <title>Check of ${name}</title>
      <style>${raw(STYLE)}</style>
      <main>
        <h1>${name}: ${HEADLINES[verdictOf(report)]}</h1>
        ${coverage && html`<p>${coverageInWords(coverage)}</p>`}
        ${gaps.length > 0 ? html`<h2>Not checked</h2><ul>${gaps.map(({ message }) => html`<li>${message}</li>`)}</ul>` : ""}
        ${failedFirst.map(gatePart)}
      </main>
    </html>`;
  return String(page);
}
