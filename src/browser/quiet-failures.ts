// Mistakes that a handler catches, so that the page goes on and only says that something failed.
import type { Finding } from "./findings.ts";
import type { Screen } from "./observations.ts";
import type { Traffic } from "./world.ts";

/** JavaScript's own words, which no app writes for its users. */
const MISTAKE =
  /Cannot (read|set) properties of (null|undefined) \(\w+ '[^']*'\)|Cannot destructure property '[^']*'|Cannot access '[^']*' before initialization|[\w$.)]+ is not (a function|a constructor|iterable)|ReferenceError: .*|RangeError: Invalid time value/;
/** What was typed may be run as code, or read as JSON. */
const TYPED = /sample\d/i;
const TO_OWN_MACHINE = /^[A-Z]+ (https?:\/\/(?:localhost|127\.0\.0\.1)(?::\d+)?)(\/\S*) was blocked/;

export function caughtMistakes(screen: Screen, { wasRefused }: Traffic, route: string): Finding[] {
  const { complaint, logs, needsOutside } = screen;
  // After a request that failed, code often stumbles over the missing reply.
  if (!complaint || needsOutside || wasRefused) {
    return [];
  }
  const error = logs.find(({ level, text }) => /^(error|log|warning)$/.test(level) && MISTAKE.test(text));
  const [cause] = MISTAKE.exec(error?.text ?? complaint) ?? [];
  if (!cause || TYPED.test(cause)) {
    return [];
  }
  const message = `The page says "${complaint}", because its own code ran into this: ${cause}. Mend the cause.`;
  // The names of variables are the bundler's, and differ from one build to the next.
  const signature = `caught ${route} ${cause.replace(/^.*?(?=(\.\w+)? is not )/, "")}`;
  return [{ kind: "disagreement", signature, likeness: `caught ${route}`, message, route, error }];
}

export function callsToOwnMachine({ logs }: Screen, route: string): Finding[] {
  const [call] = logs.flatMap(({ level, text }) => {
    const [, origin, path] = (level === "request" && TO_OWN_MACHINE.exec(text)) || [];
    return origin ? [{ origin, path }] : [];
  });
  if (!call) {
    return [];
  }
  const message = `The page asks ${call.origin}${call.path?.slice(0, 80)}, which for a visitor is their own computer. Use an Edge Function, or a server's public address.`;
  return [{ kind: "request", signature: `own machine ${call.origin}`, message, route }];
}
