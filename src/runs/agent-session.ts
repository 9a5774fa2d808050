import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { Quotas } from "../platform/accounts/quotas.ts";
import type { AgentSession } from "./agents/driver.ts";
import { connectInMemory } from "./mcp-server.ts";
import type { RunParts } from "./run-parts.ts";

/** Connects a driver to the run's MCP server, and counts its turns and tokens against the run. */
export async function openAgentSession(
  server: Server,
  { budget, journal, controller, trace }: Pick<RunParts, "budget" | "journal" | "controller" | "trace">,
  quotas: Quotas,
): Promise<Omit<AgentSession, "task" | "images" | "conversation">> {
  const { accountId } = journal.record;
  const { signal } = controller;
  return {
    client: await connectInMemory(server),
    signal,
    beginTurn() {
      budget.countTurn();
      signal.throwIfAborted();
    },
    say: (text) => journal.say(text),
    beginModelCall(model) {
      const endSpan = trace.modelCall(model);
      return (outcome) => {
        endSpan(outcome);
        if (outcome.usage) {
          budget.addUsage(outcome.usage);
        }
        if (outcome.usage && accountId) {
          quotas
            .record(accountId, outcome.usage)
            .catch((error) => trace.logError("Usage was not recorded", error));
        }
      };
    },
  };
}
