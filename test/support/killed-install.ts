// A service to be killed while npm waits for the registry.
import { npm } from "../../src/preview/packages/npm.ts";

const [dir, registry] = process.argv.slice(2);
const { signal } = new AbortController();
await npm(["install", "zustand"], { dir, what: "zustand", env: { npm_config_registry: registry }, signal });
