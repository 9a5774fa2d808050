import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { loadPrices } from "../../models/prices.ts";
import type { Quotas } from "../../platform/accounts/quotas.ts";
import type { AgentSession } from "../agents/driver.ts";
import { usersWords } from "../briefing/situation.ts";
import { connectInMemory } from "../session/mcp-server.ts";
import type { RunParts } from "../session/run-parts.ts";
import type { ToolDispatcher } from "../session/tool-dispatcher.ts";

/** Connects a driver to the run's MCP server, and counts its turns and tokens against the run. */
export async function openAgentSession(
  server: Server,
  { budget, journal, controller, trace }: Pick<RunParts, "budget" | "journal" | "controller" | "trace">,
  dispatcher: ToolDispatcher,
  quotas: Quotas,
): Promise<Omit<AgentSession, "task" | "images" | "conversation" | "takeMessages" | "taskKind">> {
  const { accountId } = journal.record;
  const { signal } = controller;
  const costOf = await loadPrices();
  return {
    client: await connectInMemory(server),
    signal,
    beginTurn() {
      budget.countTurn();
      signal.throwIfAborted();
      dispatcher.beginReply();
    },
    say: (text) => journal.say(text),
    report: (event) => void journal.emit(event),
    setTrouble(trouble) {
      budget.trouble = trouble;
    },
    noteComingCall: (name) => dispatcher.noteComingCall(name),
    noteLostCall: (name) => dispatcher.noteLostCall(name),
    usersWords: () => usersWords(journal.record),
    beginModelCall(model) {
      const endSpan = trace.modelCall(model);
      return (outcome) => {
        endSpan(outcome);
        if (outcome.usage) {
          budget.addUsage(outcome.usage, costOf(model, outcome.usage, outcome.cost));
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
