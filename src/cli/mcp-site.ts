// Publishing, for an agent that works through the command line.
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { StagewrightClient } from "../api/client.ts";
import type { Hold } from "../api/deploys.ts";
import { PATIENCE_MS, textResult } from "./mcp-session.ts";

const project = z.string().describe("The project's id or name");
/** Other words for the holds that may quote live's rows, which never reach a model. */
const WITH_NO_ROW: Record<Hold["kind"], string | null> = {
  changes_rows: "A migration changes or removes rows that live has. If that was meant, change nothing.",
  migration_failed:
    "A migration fails on live's rows. Make it hold for any rows that the old schema allowed.",
  fault:
    "The new version fails on live's rows. Look for an empty column or a case that the checks' rows lack.",
  open_tabs: "The published version, which is still open in visitors' tabs, fails on the new schema.",
  not_checked: "A check could not be made. Publish again.",
  leak: null,
  drift: null,
  trusts_address: null,
  provider_not_set_up: null,
  sql_to_run: null,
  moves_database: null,
  replaces_hosted: null,
  superseded: null,
};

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
  const { status, live, held, error } = await api.getDeploy(
    id,
    (isThisOne ? latest : await api.deploy(id)).id,
    PATIENCE_MS / 1000,
  );
  if (status === "building") {
    return textResult("Still rehearsing. Call publish again: that joins this one.", true);
  }
  if (live) {
    const { mainUrl, warnings } = await api.site(id);
    return textResult(
      [`Published at ${mainUrl}`, ...warnings.map(({ message }) => `Tell the user: ${message}`)].join("\n"),
    );
  }
  const reasons = [
    ...new Set(held?.map(({ kind, message }) => `- ${kind}: ${WITH_NO_ROW[kind] ?? message}`)),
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
