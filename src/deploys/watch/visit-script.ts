export const REPORT_PATH = "/_stagewright/report";
export const SCRIPT_PATH = "/_stagewright/visit.js";

/** Runs in each page of a live site, as text, so it can use nothing from outside itself. It stores nothing in the browser. */
function watch(reportPath: string): void {
  const told = new Set<string>();
  const send = (report: object) =>
    navigator.sendBeacon(reportPath, JSON.stringify({ ...report, path: location.pathname }));
  const tell = (report: object) => {
    const key = JSON.stringify(report);
    if (told.size < 20 && !told.has(key)) {
      told.add(key);
      send(report);
    }
  };
  const thrown = (error: unknown) => {
    if (error instanceof Error) {
      tell({
        type: "error",
        message: String(error).slice(0, 500),
        stack: String(error.stack).slice(0, 4000),
      });
    }
  };
  addEventListener("error", ({ error }) => thrown(error));
  addEventListener("unhandledrejection", ({ reason }) => thrown(reason));
  // An error boundary only logs what it caught.
  const log = console.error;
  console.error = (...parts) => {
    thrown(parts.find((part) => part instanceof Error));
    log(...parts);
  };

  // The service sees the failures of its own backend, but not those of a hosted one.
  const ask = fetch;
  window.fetch = async (input, init) => {
    const response = await ask(input, init);
    const { origin, pathname } = new URL(response.url || "/", location.href);
    if (!response.ok && origin !== location.origin && /^\/(rest|functions)\/v1\//.test(pathname)) {
      const method = init?.method ?? "GET";
      response
        .clone()
        .text()
        .then(
          (body) =>
            tell({
              type: "request",
              method,
              target: pathname,
              status: response.status,
              body: body.slice(0, 500),
            }),
          () => {},
        );
    }
    return response;
  };

  let shown = "";
  const view = () => {
    if (shown !== location.pathname) {
      shown = location.pathname;
      send({ type: "view" });
    }
  };
  for (const name of ["pushState", "replaceState"] as const) {
    const change = history[name].bind(history);
    history[name] = (...given) => {
      change(...given);
      view();
    };
  }
  addEventListener("popstate", view);
  view();
}

export const VISIT_SCRIPT = `(${watch})(${JSON.stringify(REPORT_PATH)});\n`;
