// An app in memory, with the face of a browser, for testing the explorer's logic.

const NOTHING = {
  works: [],
  reads: [],
  writes: [],
  readWhole: [],
  sent: [],
  edited: [],
  problems: [],
  rows: [],
  turnedDown: [],
  delivered: [],
  notReadAgain: [],
};
const codeIn = (files) => Object.fromEntries([...files].map((file) => [file, [[1000, 2000]]]));
const PLACED = { isFraming: false, places: [] };

/**
 * `pages` gives, by path, a function from the app's state and the person to what the page has: its `file`, what it
 * `reads`, the table that it `logs` each visit in, `buttons` (by name, a handler), a `form` (`{name, choices?, submit}`), or an error that it `throws`. A handler
 * gives what it did: `{writes}`, `{deletes}`, `{signsUp}`, `{goes}`, `{refuses}` or nothing.
 */
export function madeUpApp(pages, freshState) {
  const log = [];
  let state = freshState();
  let person = { name: "visitor" };
  let [path, local, traffic, heldBack] = ["/", {}, {}, undefined];
  let hasArrived = false;
  const files = new Set();
  const page = () => {
    const shown = pages[path](state, person, local);
    files.add(shown.file ?? "App");
    return shown;
  };

  function run(name, handler) {
    // A handler that is held back must change nothing.
    const { deletes } = handler(structuredClone(state), {}) ?? {};
    heldBack = deletes && player.holdsBack ? "delete" : undefined;
    if (!heldBack) {
      const { writes = deletes, signsUp, goes, refuses } = handler(state, local) ?? {};
      log.push(`${person.role ?? person.name}: ${name}`);
      person = signsUp ? { name: "ann" } : person;
      traffic = {
        ...(writes && {
          writes: [writes],
          works: [`${deletes ? "DELETE" : "POST"} ${writes}`],
          sent: ["{}"],
        }),
        wasRefused: refuses,
        ...(signsUp && { signedUp: true, session: "member" }),
      };
      path = goes ?? path;
      hasArrived = goes !== undefined;
    }
    return {};
  }

  function screen() {
    const { buttons = {}, form, throws, isCovered } = page();
    const field = (name, more) => ({
      name,
      hints: "",
      value: "",
      isRequired: true,
      minLength: 0,
      maxLength: 99,
      ...more,
    });
    const fields = [
      field("Name", { kind: "text", type: form?.isAccount ? "password" : "text" }),
      ...(form?.choices ? [field("Kind", { kind: "choice", type: "textarea" })] : []),
    ];
    return {
      ...{
        address: path,
        heading: "",
        text: [],
        pictures: [],
        disabled: [],
        routes: Object.keys(pages),
        base: "",
        links: [],
      },
      ...{
        hasContent: !throws,
        matched: true,
        outcome: "settled",
        logs: [],
        storage: { read: [], changed: [] },
      },
      isCovered,
      effects: { didSomething: true, heldBack },
      controls: Object.keys(buttons).map((name) => ({ ...PLACED, name, role: "button", shape: name })),
      hearsOf: [],
      forms: form
        ? [
            {
              ...PLACED,
              fields,
              submits: [{ name: form.name }],
              radios: [],
              days: [],
              otherButtons: [],
              options: [],
              tabs: [],
              isReal: true,
              shape: "form",
            },
          ]
        : [],
    };
  }

  const player = {
    log,
    routes: new Set(Object.keys(pages)),
    holdsBack: false,
    isUsable: true,
    seeding: { guessed: [], madeUp: [] },
    visit: (to) => {
      path = to;
      return { ...screen(), path, code: codeIn(files), hasAsked: false };
    },
    read: async () => screen(),
    layoutFaults: async () => [],
    screenshot: async () => undefined,
    accessibilityProblems: async () => [],
    async codeRun() {
      const ran = codeIn(files);
      files.clear();
      return ran;
    },
    async restart() {
      state = freshState();
      person = { name: "visitor" };
      files.clear();
    },
    async act(step) {
      if ("as" in step) {
        person = { name: step.as.replace(/^visitor.*/, "visitor"), role: step.role };
      } else if ("goto" in step) {
        [path, local, heldBack, hasArrived] = [step.goto, {}, undefined, true];
        person.loads = (person.loads ?? 0) + 1;
      } else if ("seed" in step) {
        state.isSeeded = true;
      } else if ("fill" in step && step.fill === "Kind") {
        const choices = page().form?.choices ?? [];
        local.kind = typeof step.with === "number" ? choices[step.with % choices.length] : step.with;
        return local.kind
          ? { chosen: local.kind, choices: choices.length }
          : { problem: "There is no choice." };
      } else if ("click" in step) {
        const { buttons = {}, form } = page();
        const handler = form?.name === step.click ? (now) => form.submit(now, local) : buttons[step.click];
        return handler ? run(step.click, handler) : { problem: `There is no "${step.click}".` };
      }
      return {};
    },
    async observe() {
      const { throws, reads = [], logs } = page();
      if (logs && hasArrived) {
        const { writes = [], works = [] } = traffic;
        traffic = { ...traffic, writes: [...writes, logs], works: [...works, `POST ${logs}`] };
      }
      hasArrived = false;
      const findings = throws
        ? [{ kind: "crash", signature: `crash ${throws}`, message: throws, route: path }]
        : [];
      const seen = {
        screen: screen(),
        route: path,
        findings,
        entered: [],
        traffic: { ...NOTHING, reads, ...traffic },
      };
      traffic = {};
      return seen;
    },
  };
  return player;
}
