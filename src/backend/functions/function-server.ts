import type { LogEntry } from "../../api/backend.ts";
import type { Sandbox } from "../../platform/sandbox/sandbox.ts";
import type { AppBackend } from "../../preview/app.ts";
import { freePort } from "../../preview/sandboxed/app-runner.ts";
import { AppServer, levelOf } from "../../preview/sandboxed/app-server.ts";
import { innerBackendUrl, openGateway } from "../../preview/sandboxed/backend-gateway.ts";
import { proxyVariables } from "../../preview/sandboxed/outbound.ts";
import type { Keys } from "../api/keys.ts";
import { type Deno, withProjectPaths } from "./deno.ts";
import { openMailRelay } from "./mail-relay.ts";
import type { FunctionSource } from "./sources.ts";

const MEMORY_MB = 512;
const PERMISSIONS = [
  "--allow-net",
  "--allow-env",
  "--allow-sys",
  "--allow-read=.,/tmp",
  "--allow-write=/tmp",
];

export type FunctionServer = AppServer & { backendUrl: string };

type Launch = {
  source: FunctionSource;
  keys: Keys;
  secrets: Record<string, string>;
  backend(): AppBackend;
  log(level: LogEntry["level"], message: string): void;
};

/** One function's process. Its only way out is a socket to the app's backend and to the hosts that the owner allowed. */
export async function startFunction(
  { deno, sandbox }: { deno: Deno; sandbox: Sandbox },
  { source, keys, secrets, backend, log }: Launch,
): Promise<FunctionServer> {
  const [port, backendPort] = [await freePort(sandbox, 8000), await freePort(sandbox, 54_321)];
  const backendUrl = innerBackendUrl(backendPort);
  const mailPort = await freePort(sandbox, 2525);
  const env = {
    // The relay puts the app's real sender in place of this one.
    ...(source.sendsMail && { SMTP_URL: `smtp://127.0.0.1:${mailPort}`, SMTP_FROM: "app@localhost" }),
    ...secrets,
    ...proxyVariables(backendPort),
    PORT: String(port),
    SUPABASE_URL: backendUrl,
    SUPABASE_ANON_KEY: keys.anonKey,
    SUPABASE_SERVICE_ROLE_KEY: keys.secretKey,
    SUPABASE_PUBLISHABLE_KEYS: JSON.stringify({ default: keys.anonKey }),
    SUPABASE_SECRET_KEYS: JSON.stringify({ default: keys.secretKey }),
  };
  const gateway = await openGateway(backend, backendPort);
  const relay = source.sendsMail ? await openMailRelay(() => backend().environment) : undefined;
  const close = () => Promise.all([gateway.close(), relay?.close()]);
  try {
    const running = await deno.spawn(source, ["run", ...PERMISSIONS, ".stagewright/main.js", source.entry], {
      env,
      forwards: [
        { port: backendPort, socketPath: gateway.socketPath },
        ...(relay ? [{ port: mailPort, socketPath: relay.socketPath }] : []),
      ],
      memoryMb: MEMORY_MB,
    });
    void running.exited.then(close);
    const server = await AppServer.listening(
      running,
      { port, memoryMb: MEMORY_MB, label: "The function" },
      ({ level, text }) => log(levelOf(level), withProjectPaths(text)),
    );
    return Object.assign(server, { backendUrl });
  } catch (error) {
    await close();
    throw error;
  }
}
