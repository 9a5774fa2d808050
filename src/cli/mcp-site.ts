// Publishing, for an agent that works through the command line.
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { StagewrightClient } from "../api/client.ts";
import { PATIENCE_MS, textResult } from "./mcp-session.ts";

const project = z.string().describe("The project's id or name");
/** The others may quote live's rows, which never reach a model. */
const QUOTES_NO_ROW = new Set([
  "leak",
  "drift",
  "trusts_address",
  "provider_not_set_up",
  "sql_to_run",
  "moves_database",
  "replaces_hosted",
  "superseded",
]);

export const publishInput = z.object({ project });
export const setSiteInput = z.object({
  project,
  name: z.string().optional().describe("For its address, such as sunrise-yoga"),
  domain: z.string().optional().describe("A domain of the user's to add, such as www.example.com"),
});

/** A deploy that is under way is joined. */
export async function publish(
  api: StagewrightClient,
  input: z.infer<typeof publishInput>,
): Promise<CallToolResult> {
  const { id, head } = await api.project(input.project);
  const [latest] = await api.deploys(id);
  const isThisOne = latest?.commit === head && (latest.status === "building" || latest.live);
  const { status, live, held, error, stableUrl } = await api.getDeploy(
    id,
    (isThisOne ? latest : await api.deploy(id)).id,
    PATIENCE_MS / 1000,
  );
  if (status === "building") {
    return textResult("Still rehearsing. Call publish again: that joins this one.", true);
  }
  if (live) {
    const { warnings } = await api.site(id);
    return textResult(
      [`Published at ${stableUrl}`, ...warnings.map(({ message }) => `Tell the user: ${message}`)].join("\n"),
    );
  }
  const reasons = [
    ...new Set(held?.map(({ kind, message }) => `- ${kind}${QUOTES_NO_ROW.has(kind) ? `: ${message}` : ""}`)),
  ];
  const advice =
    "The user sees the details under Publish in the studio, and only they can publish it all the same.";
  return textResult(
    error ?? `It is held, and the live app is unchanged:\n${reasons.join("\n")}\n${advice}`,
    true,
  );
}

export async function setSite(
  api: StagewrightClient,
  { project: given, name, domain }: z.infer<typeof setSiteInput>,
): Promise<CallToolResult> {
  const site = api.liveSite((await api.project(given)).id);
  const named = await site.change({ name });
  return textResult(JSON.stringify(domain ? await site.addDomain(domain) : named, null, 2));
}
