import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import which from "which";
import type { Terminal } from "./terminal.ts";

/** A machine that has just started is often updating itself. */
const WAIT_FOR_OTHER_INSTALLS = ["-o", "DPkg::Lock::Timeout=300"];
/** Lines such as `pmstatus:bubblewrap:40.0000:Unpacking bubblewrap`. */
const REPORT_PROGRESS = ["-o", "APT::Status-Fd=1"];
const PROGRESS_LINE = /^(dl|pm)status:.+?:(\d+)(?:[.,]\d+)?:/;

const has = (program: string) => which.sync(program, { nothrow: true }) !== null;

/** Installs packages with apt, as root or through sudo. */
export class SystemPackages {
  readonly #terminal: Terminal;
  readonly isRoot: boolean;

  constructor(terminal: Terminal, isRoot = process.getuid?.() === 0) {
    this.#terminal = terminal;
    this.isRoot = isRoot;
  }

  get isAvailable(): boolean {
    return process.platform === "linux" && has("apt-get") && (this.isRoot || has("sudo"));
  }

  /** One broken source fails this, and the others may still have what is wanted. If not, the install says so. */
  async refresh(): Promise<void> {
    await this.asRoot(["apt-get", "-qq", "update"]).catch(() => {});
  }

  /** Not a name that only stands for another package, as Ubuntu's `chromium` does for a snap. */
  async offers(name: string): Promise<boolean> {
    const shown = await promisify(execFile)("apt-cache", ["show", name]).catch(() => undefined);
    return shown?.stdout.split("\n").includes(`Package: ${name}`) ?? false;
  }

  install(names: string[]): Promise<void> {
    const options = ["-qq", ...WAIT_FOR_OTHER_INSTALLS, ...REPORT_PROGRESS];
    return this.asRoot(["apt-get", ...options, "install", "-y", "--no-install-recommends", ...names]);
  }

  /** Runs a command that calls apt. sudo asks for its password on the terminal itself. */
  async asRoot(command: string[]): Promise<void> {
    const unattended = ["DEBIAN_FRONTEND=noninteractive", ...command];
    const child = spawn(this.isRoot ? "env" : "sudo", this.isRoot ? unattended : ["env", ...unattended], {
      stdio: ["ignore", "pipe", "pipe"],
    });
    createInterface(child.stdout).on("line", (line) => {
      const [, phase, percent] = PROGRESS_LINE.exec(line) ?? [];
      if (phase) {
        this.#terminal.progress(phase === "dl" ? "Downloading" : "Installing", Number(percent));
      }
    });
    const [errors, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
    if (code !== 0) {
      throw new Error(
        /^E: (.+)$/m.exec(errors)?.[1] ?? (errors.trim().split("\n").at(-1) || `exit code ${code}`),
      );
    }
  }
}
