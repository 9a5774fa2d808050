import { readFile } from "node:fs/promises";
import { z } from "zod";
import { RunAbort } from "../../platform/errors.ts";
import { callTool, type Driver } from "./driver.ts";

const RECORDING = new URL("./demo/", import.meta.url);
const LABEL =
  "This is a replay of a model-written recording. No model is running; the tools and gates are real.";

const recordingSchema = z.object({
  title: z.string(),
  prompt: z.string(),
  turns: z.array(
    z.object({
      text: z.string(),
      calls: z.array(
        z.object({
          name: z.string(),
          input: z.record(z.string(), z.unknown()),
          /** Arguments whose values are files beside the recording, so that code stays readable. */
          inputFiles: z.record(z.string(), z.string()).default({}),
        }),
      ),
    }),
  ),
});

export async function loadRecording(): Promise<z.infer<typeof recordingSchema>> {
  return recordingSchema.parse(JSON.parse(await readFile(new URL("recording.json", RECORDING), "utf8")));
}

/** Plays the demo's recording through the run's real tools. */
export const replayAgent: Driver = async (session) => {
  session.say(`${LABEL}\n\n`);
  for (const turn of (await loadRecording()).turns) {
    session.beginTurn();
    session.say(turn.text);
    for (const { name, input, inputFiles } of turn.calls) {
      for (const [argument, file] of Object.entries(inputFiles)) {
        input[argument] = await readFile(new URL(file, RECORDING), "utf8");
      }
      const { isError, content } = await callTool(session, name, input);
      if (isError) {
        const why = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
        throw new RunAbort("incomplete", `The replay can't go on, because ${name} was refused: ${why}`);
      }
    }
  }
  return undefined;
};
