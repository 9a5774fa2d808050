// @tags quick
import { expect, test } from "vitest";
import { findSecrets, redactSecrets } from "../../src/gates/secrets.ts";

const body = (length: number) => "Qz7".repeat(30).slice(0, length);
const jwt = (role: string) =>
  [{ alg: "HS256" }, { iss: "supabase", role }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .concat(body(43))
    .join(".");
const pem = (edge: string) => `-----${edge} PRIVATE KEY-----`;

test.each([
  ["Supabase service role key", jwt("service_role")],
  ["Supabase secret key", `sb_secret_${body(31)}`],
  ["Anthropic API key", `sk-ant-api03-${body(80)}`],
  ["OpenAI API key", `sk-proj-${body(60)}`],
  ["Stripe secret key", `sk_live_${body(24)}`],
  ["GitHub token", `ghp_${body(36)}`],
  ["private key", [pem("BEGIN"), body(64), body(64), pem("END")].join("\n")],
])("finds and masks a %s", (kind, secret) => {
  const text = `// é\r\nconst key = "${secret}";`;
  expect(findSecrets(text)).toEqual([{ kind, line: 2 }]);
  expect(redactSecrets(text, "•")).toBe('// é\r\nconst key = "•";');
});

test.each([
  jwt("anon"),
  `sb_publishable_${body(31)}`,
  `pk_live_${body(24)}`,
  `task-${body(40)}`,
  'placeholder="sk-ant-your-key-goes-right-here-please"',
  "postgres://user:password@host/db",
])("leaves %s alone", (text) => {
  expect(findSecrets(text)).toEqual([]);
});
