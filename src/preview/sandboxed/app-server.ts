import { Agent, request as httpRequest, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { pipeline, Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { PreviewError } from "../../platform/errors.ts";
import type { SandboxedProcess } from "../../platform/sandbox/sandbox.ts";
import { type AppCopy, type AppRunner, limitsFor } from "./app-runner.ts";
import { withoutHopHeaders } from "./backend-gateway.ts";
import { LOG_MARK } from "./log-tap.ts";
import { proxyVariables } from "./outbound.ts";
import { limitReached } from "./output-faults.ts";

export const LOG_TAP_FILE = ".stagewright-logs.cjs";
const START_MS = 30_000;
const MAX_LINE = 32_000;
const TAIL_LENGTH = 4000;

const logSchema = z.object({ level: z.string().max(9), path: z.string().optional(), text: z.string() });
export type TappedLog = z.infer<typeof logSchema>;

function parseLog(line: string): TappedLog | undefined {
  try {
    return logSchema.parse(JSON.parse(line.slice(LOG_MARK.length)));
  } catch {
    return undefined;
  }
}

export function levelOf(consoleMethod: string): "info" | "warn" | "error" {
  return consoleMethod === "error" || consoleMethod === "warn" ? consoleMethod : "info";
}

/** `label` names it in messages. */
type About = { port: number; memoryMb: number; label: string };

/** One built app's server, or one function, running in the sandbox. */
export class AppServer {
  /** Resolves, once it has ended, with the reason. */
  readonly ended: Promise<string>;
  readonly #process: SandboxedProcess;
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 32, timeout: 2000 });
  #tail = "";
  #hasEnded = false;

  static async start(runner: AppRunner, copy: AppCopy, onLog: (log: TappedLog) => void): Promise<AppServer> {
    const port = await runner.port(3000);
    const NODE_OPTIONS = `--enable-source-maps --require ./${LOG_TAP_FILE}`;
    const NO_PROXY = [port, copy.backend?.port]
      .flatMap((own) => [`127.0.0.1:${own}`, `localhost:${own}`])
      .join();
    const secretKey = copy.env.SUPABASE_URL && copy.backend?.current()?.secretKey;
    const env = {
      ...(secretKey && { SUPABASE_SERVICE_ROLE_KEY: secretKey, SUPABASE_SECRET_KEY: secretKey }),
      ...copy.backend?.current()?.environment?.secrets,
      ...copy.env,
      ...(copy.backend && { ...proxyVariables(copy.backend.port), NO_PROXY }),
      NODE_ENV: "production",
      NODE_OPTIONS,
      HOST: "127.0.0.1",
      PORT: String(port),
    };
    const memoryMb = copy.recipe.limits.serverMemoryMb;
    const running = await runner.start({ ...copy, env }, copy.recipe.start, { memoryMb });
    return AppServer.listening(running, { port, memoryMb, label: "The app's server" }, onLog);
  }

  static async listening(
    running: SandboxedProcess,
    about: About,
    onLog: (log: TappedLog) => void,
  ): Promise<AppServer> {
    const server = new AppServer(running, about, onLog);
    await server.#untilListening(about);
    return server;
  }

  private constructor(
    running: SandboxedProcess,
    { port, memoryMb, label }: About,
    onLog: (log: TappedLog) => void,
  ) {
    this.#process = running;
    this.#agent.createConnection = (_options, done) => {
      running.connect(port).then(
        (socket) => done?.(null, socket),
        (error) => done?.(error, undefined as unknown as Socket),
      );
      return undefined;
    };
    const reading = [running.stdout, running.stderr].map((stream) => this.#read(stream, onLog));
    this.ended = Promise.all([running.exited, ...reading]).then(([exit]) => {
      this.#hasEnded = true;
      this.#agent.destroy();
      const limit = limitReached(exit, memoryMb);
      return limit ? `${label} ${limit} and was stopped.` : `${label} stopped.\n${this.#tail}`;
    });
  }

  /** Resolves when the response's headers have come. */
  send(request: Request, signal: AbortSignal): Promise<IncomingMessage> {
    const url = new URL(request.url);
    const headers = {
      "x-forwarded-proto": url.protocol.slice(0, -1),
      ...Object.fromEntries(withoutHopHeaders(request.headers)),
      host: url.host,
      "x-forwarded-host": url.host,
      // Responses are rewritten on their way out.
      "accept-encoding": "identity",
    };
    return new Promise((resolve, reject) => {
      const options = {
        agent: this.#agent,
        method: request.method,
        path: url.pathname + url.search,
        headers,
        signal,
      };
      const outgoing = httpRequest(options, resolve).on("error", reject);
      pipeline(Readable.from(request.body ?? []), outgoing, () => {});
    });
  }

  /** Gives the function that cancels it. */
  deadline(milliseconds: number, onOverrun: () => void): () => void {
    return this.#process.deadline(limitsFor(milliseconds), onOverrun);
  }

  stop(): Promise<void> {
    return this.#process.stop();
  }

  async #untilListening({ port, label }: About): Promise<void> {
    let isLate = false;
    const cancel = this.deadline(START_MS, () => {
      isLate = true;
    });
    try {
      while (!(await this.#process.listeningPorts()).includes(port)) {
        if (this.#hasEnded) {
          throw new PreviewError(await this.ended);
        }
        if (isLate) {
          await this.stop();
          throw new PreviewError(
            `${label} didn't listen on $PORT within ${START_MS / 1000} s.\n${this.#tail}`,
          );
        }
        await sleep(15);
      }
    } finally {
      cancel();
    }
  }

  async #read(stream: Readable, onLog: (log: TappedLog) => void): Promise<void> {
    let unread = "";
    for await (const text of stream.setEncoding("utf8")) {
      const lines = (unread + text).split("\n");
      unread = lines.pop()?.slice(0, MAX_LINE) ?? "";
      for (const line of lines.filter(Boolean).slice(-200)) {
        const log = line.startsWith(LOG_MARK) ? parseLog(line) : undefined;
        const text = stripVTControlCharacters((log?.text ?? line).slice(0, TAIL_LENGTH));
        this.#tail = `${this.#tail}${text}\n`.slice(-TAIL_LENGTH);
        if (log) {
          onLog({ ...log, text });
        }
      }
    }
  }
}
