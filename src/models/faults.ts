// What to do about a provider's refusal. Their codes differ, so the words count too.
import type { Model, ModelFault } from "./model.ts";

export type FaultKind =
  "busy" | "passing" | "out_of_credit" | "context_full" | "no_vision" | "only_plain" | "fatal";

const MAX_CAUSE_LENGTH = 500;

const OUT_OF_CREDIT =
  /insufficient_quota|credit balance|credits are depleted|spend(ing)? (cap|limit)|usage limits?|billing_error|PerDay/i;
const CONTEXT_FULL =
  /prompt is (too long|longer)|context[ _](length|window|size|limit)|maximum number of tokens|too many tokens|request_too_large/i;
const NO_VISION = /image|vision|multi-?modal/i;
const ONLY_PLAIN =
  /reasoning[. ]summar|include_?thoughts|thinking is not (supported|enabled)|anthropic-beta|thinking\.[\w.]*(display|block_binding)/i;
const NO_SUCH_MODEL = /model_not_found|not a valid model|unexpected model name/i;
const NO_TOOLS = /support tool|tools? (use|calling) is not|--jinja|enable-auto-tool-choice/i;

/** `request` says what the refused request held. */
export function kindOf(
  { status, headers, body }: ModelFault,
  request: { hasImages: boolean; isPlain: boolean },
): FaultKind {
  const mayRetry = headers.get("x-should-retry") !== "false";
  if (status === 402 || (status !== undefined && OUT_OF_CREDIT.test(body))) {
    return "out_of_credit";
  }
  if (status === 429 || status === 529) {
    return mayRetry ? "busy" : "out_of_credit";
  }
  if (status === 503 && mayRetry) {
    return "busy";
  }
  if (status === 413 || CONTEXT_FULL.test(body)) {
    return "context_full";
  }
  if (status === 400 && !request.isPlain && ONLY_PLAIN.test(body)) {
    return "only_plain";
  }
  if (request.hasImages && NO_VISION.test(body)) {
    return "no_vision";
  }
  const isPassing = status === undefined || status === 408 || status >= 500;
  return isPassing && mayRetry && !NO_TOOLS.test(body) ? "passing" : "fatal";
}

export function contextAdvice({ provider, isOwnServer }: Model): string {
  if (provider === "ollama") {
    return "Raise the context in the studio's model settings, or choose a model with a larger one.";
  }
  return isOwnServer
    ? "Start the server with a context of 32768 tokens or more, as with llama-server's --ctx-size."
    : "Choose a model with a larger one, or shorten the prompt.";
}

function adviceOn({ status, body }: ModelFault, kind: FaultKind, model: Model): string {
  const { provider, name, url, keySetting, isOwnServer } = model;
  if (kind === "out_of_credit") {
    return "Add credit or raise the spending limit with the provider, or choose another model.";
  }
  if (kind === "context_full") {
    return contextAdvice(model);
  }
  if (/anthropic-workspace-id/i.test(body)) {
    return "Enter the workspace's ID in the studio's model settings, or use a key that belongs to one workspace.";
  }
  if (status === 401 || status === 403 || /API key/i.test(body)) {
    return keySetting
      ? `Correct ${keySetting}, or enter another key in the studio's model settings.`
      : "Enter the right key in the studio's model settings.";
  }
  if (NO_TOOLS.test(body)) {
    return "Choose a model that can call tools, and a server that has them turned on.";
  }
  if (status === 404 || NO_SUCH_MODEL.test(body)) {
    const fix = provider === "ollama" ? `Run \`ollama pull ${name}\`, or check` : "Check";
    return `${fix} the model's name, "${name}"${isOwnServer ? `, and the address ${url}` : ""}.`;
  }
  if (status === undefined) {
    return isOwnServer
      ? `Check that the server at ${url} is running.`
      : `Check that this machine can reach ${url}.`;
  }
  return "Try again later, or choose another model.";
}

export function causeOf({ message }: ModelFault): string {
  return `The model call failed: ${message.slice(0, MAX_CAUSE_LENGTH).trimEnd().replace(/\.?$/, ".")}`;
}

/** The cause in the provider's words, and the next step. */
export function explained(fault: ModelFault, kind: FaultKind, model: Model): string {
  return `${causeOf(fault)} ${adviceOn(fault, kind, model)}`;
}
