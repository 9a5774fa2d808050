import type { Settings } from "../../platform/settings.ts";
import { Capabilities, type CapabilityDefinition } from "./capabilities.ts";
import { type McpServerConfig, readMcpConfig } from "./config.ts";

/** Capabilities given in code, on top of the servers in STAGEWRIGHT_MCP_CONFIG. */
export type Extensions = {
  mcpServers?: Record<string, McpServerConfig>;
  capabilities?: CapabilityDefinition[];
};

export function configuredCapabilities(
  { mcpConfig, env }: Settings,
  extensions: Extensions,
  reserved: string[],
): Capabilities {
  const { servers = [], workspaceFolder = process.cwd() } = mcpConfig ? readMcpConfig(mcpConfig) : {};
  const capabilities = new Capabilities({ workspaceFolder, ...env }, reserved);
  for (const [name, config] of [...servers, ...Object.entries(extensions.mcpServers ?? {})]) {
    capabilities.register(name, config);
  }
  for (const definition of extensions.capabilities ?? []) {
    capabilities.define(definition);
  }
  return capabilities;
}
