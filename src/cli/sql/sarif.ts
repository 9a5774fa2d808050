import { hash } from "node:crypto";
import { relative, sep } from "node:path";
import { VERSION } from "../../platform/package-info.ts";
import type { Finding, SqlCheckResult } from "../../rls/index.ts";
import { identityOf } from "./baseline.ts";

const LEVELS = { error: "error", review: "warning", warning: "note" };
const RULES: Record<Finding["code"], string> = {
  rls_off: "A reachable table has no row-level security",
  read_leak: "A stranger reads a row",
  write_leak: "A stranger adds, changes or deletes a row",
  escalation: "A user gives themself what a policy trusts",
  bypass: "A view, function or trigger gets round row-level security",
  storage: "A stranger reaches a stored file",
  broken: "SQL doesn't apply, or fails when used",
  destructive: "A migration can lose data or break the running app",
  sensitive: "An opening shows a secret or a contact detail",
  unproven: "Something couldn't be tried",
  no_policy: "A table has row-level security and no policy",
  missing_index: "A policy filters on a column with no index",
  mutable_search_path: "A SECURITY DEFINER function uses its caller's search_path",
  foreign_reference: "A user's row can point at another user's private row",
  failing_trigger: "A trigger fails",
  unused_opening: "An opening names nothing",
  history_skipped: "A statement of the history was skipped",
  self_granted: "A user sets what only staff or a payment should",
  forged_author: "A member can change a row's author",
  trusts_address: "A rule trusts an email address",
  drift: "The database differs from its migrations",
};

/** SARIF 2.1.0, with paths relative to the working directory, as code scanning wants them. */
export function sarifOf({ findings }: SqlCheckResult, fallbackFile: string): object {
  const rules = [...new Set(findings.map(({ code }) => code))].map((id) => {
    const description = { text: RULES[id] };
    return { id, shortDescription: description, fullDescription: description, help: description };
  });
  const results = findings.map((finding) => {
    const {
      code,
      severity,
      message,
      fix,
      file = fallbackFile,
      line = 1,
      object,
      policy,
      likelyIntended,
    } = finding;
    const uri = relative(process.cwd(), file).split(sep).map(encodeURIComponent).join("/");
    return {
      ruleId: code,
      level: LEVELS[severity],
      message: {
        text: `${message}\n${likelyIntended ? "This looks intended. To confirm it" : finding.fixTried ? "Fix" : "Advice"}: ${fix}`,
      },
      locations: [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: line } } }],
      partialFingerprints: { "stagewright/v1": hash("sha256", identityOf(finding)) },
      properties: { object, policy, likelyIntended },
    };
  });
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "Stagewright", version: VERSION, rules } }, results }],
  };
}
