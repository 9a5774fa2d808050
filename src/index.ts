export { Agent, type AgentOptions } from "./agent.ts";
export * from "./api/client.ts";
export type { CapabilityDefinition } from "./bridge/capabilities.ts";
export type { McpServerConfig } from "./bridge/config.ts";
export { McpBridge, type McpBridgeOptions } from "./bridge/mcp-bridge.ts";
export { codeRunner, filesystemServer } from "./bridge/server-configs.ts";
export type { Access, Finding, Opening, SqlCheckInput, SqlCheckResult, Verdict } from "./rls/index.ts";
export { checkSql, SqlGate, SqlGateError } from "./rls/index.ts";
export { type Drainable, type Service, startService, startWorker } from "./service.ts";
