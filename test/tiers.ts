// A test file says where it belongs in a line such as `// @tags quick browser`. With none, it is in the full tier.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const TAGS = {
  quick: "`npm test` runs it. It needs git and the npm packages alone",
  browser: "A quick file that is skipped where there is no browser",
  sandbox: "A quick file that is skipped where there is no sandbox",
  "again-on-shared-store": "`npm run test:deep` runs it again, on Postgres and S3",
};

export const root = fileURLToPath(new URL("..", import.meta.url));

export const testFiles = globSync("test/**/*.test.ts", { cwd: root }).map((path) => {
  const source = readFileSync(join(root, path), "utf8");
  return {
    path,
    tags: /^\/\/ @tags (.+)$/m.exec(source)?.[1].split(" ") ?? [],
    imports: (name) => new RegExp(`from "[./]+support/${name}\\.ts"`).test(source),
  };
});

export const isQuick = ({ tags }) => tags.includes("quick");
export const isRepeatedOnSharedStore = ({ tags }) => tags.includes("again-on-shared-store");
/** The other tiers run a sample of its cases. */
export const hasDeepCases = ({ imports }) => imports("depth");

/** These start first, so that no core idles while the last of them ends. */
export const SLOWEST =
  /package\.|verdicts|crashes|corpus|frameworks|import|in-a-run|web\/|outages|backup\.|commands|render|nodes\/|whole-run|customer|business|live\./;
