import type { Confirmed } from "../../browser/findings.ts";
import { generalised } from "../../browser/findings.ts";
import type { PageLog, Place } from "../../browser/observations.ts";
import type { App } from "../../preview/app.ts";
import type { FoundFault } from "../gate.ts";
import { placeOfCall } from "../world/app-source.ts";

/** The UI kit's own markup says less than the line that uses it. */
export function ownPlace({ template }: App, places: Place[] = []): Partial<Place> {
  return (
    places.find(({ file }) => file === template.entry || !template.tree.files.has(file)) ?? places[0] ?? {}
  );
}

/** The same for one error in two versions of an app. */
export function errorIdentity({ text, file }: PageLog): string {
  return `${generalised(text.split("\n")[0] ?? "")} ${file}`;
}

export function thrownMessage({ text, stack = "" }: PageLog): string {
  // Frames in a script with no name are the check's own.
  const frames = stack.split("\n").filter((frame) => /^\s+at (?!.*<anonymous>:\d)/.test(frame));
  return [`The page throws ${text}`, ...frames.slice(0, 4)].join("\n");
}

export function faultOf(app: App, finding: Confirmed): FoundFault<Confirmed> {
  const { kind, route, steps, image, request, serverError } = finding;
  const common = { kind, route, steps, image, evidence: finding, reply: request?.reply };
  // A server hides its errors from the browser, which then has no place to show for them.
  const onServer = serverError && { ...serverError, text: `(on the server) ${serverError.text}` };
  const error = finding.error && (finding.error.file ? finding.error : (onServer ?? finding.error));
  if (error && kind === "crash") {
    const { file, line } = error;
    return { ...common, file, line, message: thrownMessage(error), identity: errorIdentity(error) };
  }
  const { file, line } =
    [onServer, error].find((log) => log?.file) ??
    (request?.call && placeOfCall(app.tree, request.call)) ??
    ownPlace(app, finding.places);
  const message = onServer ? `${finding.message} ${onServer.text}` : finding.message;
  return {
    ...common,
    file,
    line,
    message,
    identity: finding.signature,
    likeness: finding.likeness,
    mayBeWaived: kind !== "crash",
    mayBeAskedFor: kind === "regression",
  };
}

/** In a check, the app's server reaches no other site. */
export function isOffline({ serverError }: Confirmed): boolean {
  return /fetch failed|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED/.test(serverError?.text ?? "");
}

/** Several ways may lead to one fault at one line. */
export function onceEach<One extends FoundFault<Confirmed>>(faults: One[]): One[] {
  const causeOf = ({ route, file, line, message }: One) => `${route} ${file}:${line} ${generalised(message)}`;
  return [...Map.groupBy(faults, causeOf).values()].map((same) => ({
    ...(same[0] as One),
    keys: same.flatMap(({ keys = [] }) => keys),
  }));
}
