export * from "./api/client.ts";
export type { Access, Finding, Opening, SqlCheckInput, SqlCheckResult, Verdict } from "./rls/index.ts";
export { checkSql, SqlGate, SqlGateError } from "./rls/index.ts";
export { type Service, startService } from "./service.ts";
