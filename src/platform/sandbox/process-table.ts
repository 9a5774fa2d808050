import { readdir, readFile, readlink } from "node:fs/promises";

const LISTENING = "0A";

// A process can end between any two reads.
const read = (path: string) => readFile(path, "latin1").catch(() => "");
const list = (path: string) => readdir(path).catch((): string[] => []);
const pidsIn = async (proc: string) => (await list(proc)).filter((name) => /^\d+$/.test(name));

/** The processes of one command: all of a sandbox's own /proc, or one group of the host's. */
export class ProcessTable {
  readonly #proc: string;
  readonly #group: number | undefined;

  constructor(proc: string, group?: number) {
    this.#proc = proc;
    this.#group = group;
  }

  async pids(): Promise<string[]> {
    const pids = await pidsIn(this.#proc);
    if (this.#group === undefined) {
      return pids;
    }
    const stats = await Promise.all(pids.map((pid) => read(`${this.#proc}/${pid}/stat`)));
    const groupOf = (stat = "") => Number(stat.slice(stat.lastIndexOf(")")).split(" ")[3]);
    return pids.filter((_, index) => groupOf(stats[index]) === this.#group);
  }

  /** Leaves out mapped files, which the kernel can drop and which processes share. */
  async memoryMb(pids: string[]): Promise<number> {
    const statuses = await Promise.all(pids.map((pid) => read(`${this.#proc}/${pid}/status`)));
    const sizes = statuses.join("").matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm);
    return [...sizes].reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0) / 1024;
  }

  async listeningPorts(): Promise<number[]> {
    const pids = await this.pids();
    const tables = await Promise.all(
      ["tcp", "tcp6"].map((name) => read(`${this.#proc}/${pids[0]}/net/${name}`)),
    );
    const own = this.#group === undefined ? undefined : await this.#openFiles(pids);
    const ports = tables
      .flatMap((table) => table.split("\n").map((row) => row.trim().split(/\s+/)))
      .filter((row) => row[3] === LISTENING && (own?.has(`socket:[${row[9]}]`) ?? true))
      .map((row) => Number.parseInt(row[1]?.split(":")[1] ?? "", 16));
    return [...new Set(ports)].sort((a, b) => a - b);
  }

  async #openFiles(pids: string[]): Promise<Set<string>> {
    const files = new Set<string>();
    for (const pid of pids) {
      for (const descriptor of await list(`${this.#proc}/${pid}/fd`)) {
        files.add(await readlink(`${this.#proc}/${pid}/fd/${descriptor}`).catch(() => ""));
      }
    }
    return files;
  }
}

/** A namespace's first process becomes a zombie only after the kernel has ended all the others. */
export async function isRunning(pid: number): Promise<boolean> {
  return /^State:\s+[^ZX\s]/m.test(await read(`/proc/${pid}/status`));
}

/** Always false on a system without /proc. */
export async function isInACommandLine(text: string): Promise<boolean> {
  const bytes = Buffer.from(text).toString("latin1");
  for (const pid of await pidsIn("/proc")) {
    if ((await read(`/proc/${pid}/cmdline`)).includes(bytes)) {
      return true;
    }
  }
  return false;
}
