import { type Gap, gapsOf } from "../api/gaps.ts";
import type { Captured } from "../browser/page-capture.ts";
import { messageOf } from "../platform/errors.ts";
import type { App } from "../preview/app.ts";
import type { Site } from "../preview/builder.ts";
import type { FoundFault, Gate } from "./gate.ts";
import { renderGate } from "./render.ts";
import { useGate } from "./use/use-gate.ts";
import { inWorld, type WorldParts } from "./world/check-world.ts";

/** These may quote real rows. They are for the app's owner, and never for an agent. */
export type Tried = { faults: (FoundFault & { gate: string })[]; gaps: Gap[]; captured?: Captured };

export type RehearsalOptions = Pick<WorldParts, "lease"> & {
  /** The production build, in place of the preview's. */
  site?: Site;
  /** Whether the app is used as well as opened. */
  uses: boolean;
  /** Whether the pages that a visitor gets are kept. */
  captures?: boolean;
  /** Set to learn only whether this app has these faults too. */
  suspects?: Tried["faults"];
  signal: AbortSignal;
};

/** Opens and uses an app on a backend of the caller's, which holds a copy of live. */
export function rehearse(
  app: App,
  { uses, suspects, ...options }: WorldParts & RehearsalOptions,
): Promise<Tried> {
  const { previews, signal } = options;
  return inWorld(app, { ...options, isRehearsal: true }, async (world) => {
    const tried: Tried = { faults: [], gaps: [] };
    for (const gate of (uses ? [renderGate, useGate] : [renderGate]) as Gate[]) {
      const own = suspects?.filter((fault) => fault.gate === gate.name);
      if (own?.length === 0) {
        continue;
      }
      const verdict = await gate
        .check(world.app, { previews, world, signal, suspects: own })
        .catch((error) => {
          signal.throwIfAborted();
          return { skipped: messageOf(error) };
        });
      if ("skipped" in verdict) {
        return { ...tried, gaps: gapsOf("skipped", [verdict.skipped]) };
      }
      tried.captured ??= options.captures ? (await world.rendering()).captured : undefined;
      tried.faults.push(...verdict.faults.map((fault) => ({ ...fault, gate: gate.name })));
      tried.gaps.push(...(verdict.gaps ?? []));
    }
    return tried;
  });
}
