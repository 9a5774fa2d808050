import type { Forward } from "./options.ts";

export type Launch = {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  forwards: Forward[];
  /** With no PID namespace to end its descendants, the supervisor ends the process group that it leads. */
  leadsGroup: boolean;
  /** The supervisor takes it on before it starts the command, which then can't miss it. */
  priority: number;
};

/** Asks for a connection between a port inside and a socket on which the service waits. */
export type Dial = Forward;

/**
 * The first program inside. It reads a Launch and then Dials from descriptor 3, one JSON line each, and
 * writes the command's exit code there. It is passed to Node as source text, so it refers to nothing
 * outside itself. The command can take it over, so the service trusts it no more than the command.
 */
export function supervise(): void {
  const net = process.getBuiltinModule("node:net");
  const control = new net.Socket({ fd: 3 });
  type Socket = typeof control;
  let leadsGroup = false;
  // Keeps `pkill node` in a shell from ending the shell too.
  process.title = "sandbox";

  function end(): void {
    if (leadsGroup && process.pid > 1) {
      process.kill(-process.pid, "SIGKILL");
    }
    process.exit(0);
  }

  function join(one: Socket, other: Socket): void {
    one.on("error", () => other.destroy()).pipe(other);
    other.on("error", () => one.destroy()).pipe(one);
  }

  function forward({ port, socketPath }: Forward): Promise<void> {
    return new Promise((resolve) => {
      net
        .createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
          join(client, net.connect({ path: socketPath, allowHalfOpen: true })),
        )
        .listen(port, "127.0.0.1", resolve);
    });
  }

  function dial({ port, socketPath }: Dial, host = "127.0.0.1"): void {
    const server = net.connect({ port, host, allowHalfOpen: true, noDelay: true });
    const refused = () =>
      host === "::1" ? net.connect(socketPath).on("error", end).end("-") : dial({ port, socketPath }, "::1");
    server.once("error", refused).once("connect", () => {
      const service = net.connect({ path: socketPath, allowHalfOpen: true });
      service.write("+");
      join(server.off("error", refused), service);
    });
  }

  async function launch({
    command: [program = "", ...args],
    cwd,
    env,
    forwards,
    priority,
  }: Launch): Promise<void> {
    await Promise.all(forwards.map(forward));
    const finish = (code: number) => control.write(String(code), end);
    const os = process.getBuiltinModule("node:os");
    os.setPriority(Math.max(priority, os.getPriority()));
    control.write("+");
    process
      .getBuiltinModule("node:child_process")
      .spawn(program, args, { cwd, env, stdio: "inherit" })
      .once("exit", (code, signal) => finish(signal ? 128 + os.constants.signals[signal] : (code ?? 1)))
      .once("error", (error) => {
        console.error(`Couldn't run ${program} in ${cwd}: ${error.message}`);
        finish(127);
      });
  }

  let unread = "";
  control.setEncoding("utf8").on("error", end).on("end", end);
  control.on("data", (text) => {
    const lines = (unread + text).split("\n");
    unread = lines.pop() ?? "";
    for (const line of lines) {
      const message: Launch | Dial = JSON.parse(line);
      if ("command" in message) {
        leadsGroup = message.leadsGroup;
        void launch(message);
      } else {
        dial(message);
      }
    }
  });
}
