export type Mount = { source: string; target: string; writable?: boolean };

/** A loopback port inside that leads to a unix socket which the service serves. */
export type Forward = { port: number; socketPath: string };

export type SpawnOptions = {
  command: string[];
  /** A path inside. */
  cwd: string;
  mounts: Mount[];
  /** All that the command gets, apart from defaults for PATH and HOME. */
  env: Record<string, string>;
  /** For all of its processes together, and again for its /tmp. 2048 by default. */
  memoryMb?: number;
  timeoutMs?: number;
  signal?: AbortSignal;
  forwards?: Forward[];
  /** Gives the command a pipe as its standard input, in place of an empty file. */
  stdin?: boolean;
};

/** `code` is null when the command was stopped, and 128 + n when signal n ended it. */
export type Exit = { code: number | null; stoppedBy?: "timeout" | "memory" | "processes" | "abort" };

/** The sandbox couldn't start a command. The message names the cause and the fix. */
export class SandboxError extends Error {}
