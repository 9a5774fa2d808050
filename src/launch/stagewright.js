#!/usr/bin/env node
// The `stagewright` command. It gets a recent Node first where the system's is too old.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { NODE_FLAGS, runWith, suitableNode } from "./node-runtime.js";

const compiled = new URL("../../dist/cli/main.js", import.meta.url);
const isCheckout = existsSync(new URL("../cli/main.ts", import.meta.url));
const args = process.argv.slice(2);

try {
  if (isCheckout) {
    runWith(process.execPath, [
      fileURLToPath(new URL("./checkout.js", import.meta.url)),
      "src/cli/main.ts",
      ...args,
    ]);
  } else {
    const node = await suitableNode();
    if (
      node === process.execPath &&
      process.platform !== "win32" &&
      ["serve", "worker"].includes(args[0] ?? "")
    ) {
      // The flags count only at the start. This keeps the process's id, which a supervisor knows it by.
      process.execve?.(node, [node, ...NODE_FLAGS, fileURLToPath(compiled), ...args], process.env);
    }
    await (node === process.execPath
      ? import(compiled.href)
      : runWith(node, [fileURLToPath(compiled), ...args]));
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
