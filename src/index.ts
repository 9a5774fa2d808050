export * from "./api/client.ts";
export type { CapabilityDefinition } from "./integrations/bridge/capabilities.ts";
export type { McpServerConfig } from "./integrations/bridge/config.ts";
export { McpBridge, type McpBridgeOptions } from "./integrations/bridge/mcp-bridge.ts";
export { codeRunner, filesystemServer } from "./integrations/bridge/server-configs.ts";
export type { Access, Finding, Opening, SqlCheckInput, SqlCheckResult, Verdict } from "./rls/index.ts";
export { checkSql, SqlGate, SqlGateError } from "./rls/index.ts";
export { Agent, type AgentOptions } from "./server/agent.ts";
export { type Drainable, type Service, startService, startWorker } from "./server/service.ts";
