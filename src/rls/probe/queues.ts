import type { Routine } from "../catalog/catalog.ts";
import type { Fault } from "../faults.ts";
import { SECRET } from "../names.ts";
import type { Person } from "../seed/people.ts";
import { ASKS_WHO } from "./asks-who.ts";
import { callsTo } from "./calls.ts";
import type { Scene } from "./scene.ts";

/**
 * The shadow has no pgmq. A stranger's call that fails only for that reason has passed every check before the queue.
 * Where the caller also names the queue, the function hands over all queues, with the mail and sign-in links in them.
 */
export function openQueue(scene: Scene, routine: Routine, stranger: Person): Fault[] {
  const { model, shadow } = scene;
  const { text } = model.mentions.ofRoutine(routine);
  const queues = [...text.matchAll(/\bpgmq\.\w+\s*\(\s*(?:queue_name\s*(?:=>|:=)\s*)?(\w+)/gi)];
  const isOpen =
    routine.definer &&
    routine.callableBy.includes("authenticated") &&
    queues.some(([, queue]) => routine.parameters.some(({ name }) => name === queue?.toLowerCase())) &&
    !routine.parameters.some(({ name }) => SECRET.test(name)) &&
    !ASKS_WHO.test(text);
  const reachesQueue = (call: string): boolean =>
    shadow.trial(() => {
      const { error } = shadow.write(stranger.caller, call);
      return error?.code === "3F000" && error.message.includes('"pgmq"');
    });
  if (!isOpen || !callsTo(scene, routine, stranger, 4).some(reachesQueue)) {
    return [];
  }
  return [
    {
      code: "bypass",
      severity: "error",
      object: routine.label,
      message: `${routine.label} uses any pgmq queue that its caller names, with its owner's rights, and never asks who is calling.`,
      fix: `Revoke execute on ${routine.label} from public, anon, authenticated: all three. A project that grants new functions to anon and authenticated keeps those grants after a revoke from public.`,
    },
  ];
}
