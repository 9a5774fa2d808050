/** The quick tier, by what its files need beyond git and the npm packages. The full tier is every other file. */
export const QUICK = {
  nothing: [
    "test/whole-run.test.ts",
    "test/{layers,tiers}.test.ts",
    "test/api/client.test.ts",
    "test/backend/{migration-files,rest}.test.ts",
    "test/gates/{secrets,syntax}.test.ts",
    "test/integrations/{shell,web}/*.test.ts",
    "test/launch/node-runtime.test.ts",
    "test/platform/{settings,store/cipher}.test.ts",
    "test/platform/policy/*.test.ts",
    "test/preview/{vite/sources,sandboxed/rewrite}.test.ts",
    "test/projects/**/*.test.ts",
    "test/runs/{record/redaction,tools/tools,tools/npm-registry}.test.ts",
  ],
  browser: [
    "test/gates/source.test.ts",
    "test/platform/store/format-1.test.ts",
    "test/preview/{serve,confinement}.test.ts",
  ],
  sandbox: ["test/platform/sandbox/sandbox.test.ts"],
};

export const AGAIN_ON_A_SHARED_STORE = [
  "test/{runs/life,platform/accounts/accounts,transfer/git,backend/embedded,deploys/local}.test.ts",
];

/** These start first, so that no core idles while the last of them ends. */
export const SLOWEST =
  /verdicts|crashes|corpus|frameworks|import|in-a-run|web\/|outages|backup\.|commands|render/;
