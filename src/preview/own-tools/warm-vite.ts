import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import pLimit from "p-limit";
import { z } from "zod";
import type { SandboxedProcess } from "../../platform/sandbox/sandbox.ts";
import type { Recipe } from "../../projects/templates.ts";
import { Tree } from "../../projects/tree.ts";
import type { App } from "../app.ts";
import type { SourceFault } from "../builder.ts";
import type { Install } from "../packages/installs.ts";
import { recipeOf } from "../plan.ts";
import { APP_DIR, type AppRunner, entryOf, limitsFor, NEVER_COPIED } from "../sandboxed/app-runner.ts";
import { LOG_MARK } from "../sandboxed/log-tap.ts";
import { outputFaults, projectFile } from "../sandboxed/output-faults.ts";
import { script } from "./framework-files.ts";
import { OWN_DIR } from "./recipes.ts";

const SCRIPTS = ["warm-vite.mjs", "packages-apart.mjs"];
const MAX_ANSWER_LENGTH = 256 * 2 ** 20;
const TAIL_LENGTH = 8000;
const MESSAGE_LINES = 6;

// The app's config and plugins run in that process, so its answer is no more trusted than they are.
const answerSchema = z.object({
  files: z
    .array(
      z.object({
        path: z.string(),
        hash: z.string().regex(/^\w{64}$/),
        input: z.string().optional(),
        data: z.string().optional(),
      }),
    )
    .max(20_000)
    .optional(),
  errors: z
    .array(
      z.object({
        message: z.string(),
        file: z.string().optional().catch(undefined),
        line: z.int().optional().catch(undefined),
      }),
    )
    .default([]),
});

type Answer = z.infer<typeof answerSchema>;

/** `isInput`: the bytes are those of one of the app's own files. */
export type OutputFile = { bytes: Buffer; hash: string; isInput: boolean };
export type ViteJob = { tree: Tree; env: Record<string, string>; isFinal?: boolean };
export type ViteResult = { files?: Map<string, OutputFile>; faults: SourceFault[]; isProvisional?: boolean };

function toFault({ message, file = "", line }: Answer["errors"][number], tree: Tree): SourceFault {
  const text = stripVTControlCharacters(message).replace(new RegExp(`\\S*?(${APP_DIR}|/files)/`, "g"), "");
  const lines = text.split("\n").filter((one) => one.trim() && !/^\s+at /.test(one));
  const place = /\[ (\S+?):(\d+):\d+ \]/.exec(text);
  return {
    message: lines.slice(0, MESSAGE_LINES).join("\n"),
    file: projectFile((file || (place?.[1] ?? "")).replace(/\?.*/, ""), tree.files),
    line: line ?? (Number(place?.[2]) || undefined),
  };
}

/** One app's own Vite, kept running in the sandbox. Files go in and out through pipes, never through its folder. */
export class WarmVite {
  readonly #process: SandboxedProcess;
  readonly #recipe: Recipe;
  readonly #inTurn = pLimit(1);
  readonly #answers: AsyncGenerator<string>;
  #sent = new Tree();
  #outputs = new Map<string, OutputFile>();
  #tail = "";
  isAlive = true;

  static async start(runner: AppRunner, install: Install, app: App): Promise<WarmVite> {
    const recipe = recipeOf(app);
    const dir = await runner.folder(install);
    try {
      await runner.linkNamedPackages(dir, install, app.tree);
      await mkdir(join(dir, OWN_DIR));
      for (const name of SCRIPTS) {
        await writeFile(join(dir, OWN_DIR, name), script(name));
      }
      const copy = { dir, recipe, install, env: {}, mounts: [], entries: [...install.dirs, entryOf(dir)] };
      const memoryMb = recipe.limits.buildMemoryMb;
      // Node goes by the machine's memory, and would pass the sandbox's limit before it collects its garbage.
      const node = `node --max-old-space-size=${Math.floor((memoryMb * 2) / 3)}`;
      const running = await runner.start(copy, `exec ${node} ${OWN_DIR}/${SCRIPTS[0]}`, {
        memoryMb,
        stdin: true,
      });
      void running.exited.then(() => runner.remove(dir));
      return new WarmVite(running, recipe);
    } catch (error) {
      await runner.remove(dir);
      throw error;
    }
  }

  private constructor(running: SandboxedProcess, recipe: Recipe) {
    this.#process = running;
    this.#recipe = recipe;
    this.#answers = this.#markedLines();
    running.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#tail = (this.#tail + text).slice(-TAIL_LENGTH);
    });
    void running.exited.then(() => {
      this.isAlive = false;
    });
  }

  get isBusy(): boolean {
    return this.#inTurn.activeCount + this.#inTurn.pendingCount > 0;
  }

  /** A build that has begun is finished even if nobody wants it, since stopping it would lose what is warm. */
  build(job: ViteJob, signal?: AbortSignal): Promise<ViteResult> {
    return this.#inTurn(() => {
      signal?.throwIfAborted();
      return this.#buildNow(job);
    });
  }

  stop(): Promise<void> {
    this.isAlive = false;
    return this.#process.stop();
  }

  /** After the builds that wait. */
  retire(): Promise<void> {
    return this.#inTurn(() => this.stop());
  }

  async #buildNow({ tree, ...job }: ViteJob): Promise<ViteResult> {
    const changes = tree
      .changesSince(this.#sent)
      .filter(({ path }) => !NEVER_COPIED.test(path) && !path.startsWith(`${OWN_DIR}/`))
      .map(({ path }) => [path, tree.files.get(path)?.toString("base64") ?? null]);
    this.#sent = tree;
    let isLate = false;
    const cancel = this.#process.deadline(limitsFor(this.#recipe.limits.buildSeconds * 1000), () => {
      isLate = true;
      void this.stop();
    });
    this.#process.stdin?.write(`${JSON.stringify({ ...job, changes })}\n`);
    const answer = await this.#nextAnswer().finally(cancel);
    if (answer) {
      return answer.files
        ? this.#take(answer.files, tree)
        : { faults: answer.errors.map((error) => toFault(error, tree)) };
    }
    await this.stop();
    const { stoppedBy } = await this.#process.exited;
    const cause = this.#tail.includes("JavaScript heap out of memory") ? "memory" : stoppedBy;
    const limit = isLate ? "timeout" : cause === "abort" ? undefined : cause;
    const outcome = { code: 1, stoppedBy: limit, output: stripVTControlCharacters(this.#tail) };
    return { faults: outputFaults("build", this.#recipe, outcome, tree), isProvisional: true };
  }

  async #nextAnswer(): Promise<Answer | undefined> {
    const { value } = await this.#answers.next();
    try {
      return answerSchema.parse(JSON.parse(value));
    } catch {
      // The process ended or wrote nonsense, and how it ended tells more.
      return undefined;
    }
  }

  #take(listed: NonNullable<Answer["files"]>, tree: Tree): ViteResult {
    const files = new Map<string, OutputFile>();
    for (const { path, hash, input, data } of listed) {
      const known = input ? tree.files.get(input) : this.#outputs.get(path)?.bytes;
      const bytes = data === undefined ? known : Buffer.from(data, "base64");
      files.set(path, { bytes: bytes ?? Buffer.alloc(0), hash, isInput: input !== undefined });
    }
    this.#outputs = files;
    return files.has("index.html")
      ? { files, faults: [] }
      : {
          faults: [
            {
              message:
                "The build made no index.html. Of the Vite frameworks with a server, only TanStack Start and SvelteKit can be served.",
            },
          ],
        };
  }

  async *#markedLines(): AsyncGenerator<string> {
    let line = "";
    for await (const text of this.#process.stdout.setEncoding("utf8")) {
      const [first = "", ...rest] = (text as string).split("\n");
      line += first;
      for (const next of rest) {
        if (line.startsWith(LOG_MARK)) {
          yield line.slice(LOG_MARK.length);
        }
        line = next;
      }
      if (line.length > MAX_ANSWER_LENGTH) {
        return;
      }
    }
  }
}
