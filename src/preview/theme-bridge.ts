/** Runs in a previewed page, from its source text. It tells the studio the page's tokens, and shows others in their place. */
export function themeBridge(origins: string[]): void {
  const root = document.documentElement;
  let shown: string[] = [];

  function rulesOf(sheet: CSSStyleSheet): CSSRule[] {
    try {
      return [...sheet.cssRules];
    } catch {
      // A sheet from another origin can't be read.
      return [];
    }
  }

  function describe(): object {
    const text = [...document.styleSheets]
      .flatMap(rulesOf)
      .map(({ cssText }) => cssText)
      .join();
    const style = getComputedStyle(root);
    const names = [...text.matchAll(/(--[\w-]+)\s*:/g)].map(([, name = ""]) => name);
    return {
      tokens: Object.fromEntries(names.map((name) => [name, style.getPropertyValue(name).trim()])),
      fonts: [...new Set([...document.fonts].map(({ family }) => family.replaceAll('"', "")))],
      isDark: root.classList.contains("dark"),
    };
  }

  addEventListener("message", ({ source, origin, data }) => {
    if (
      source !== window.parent ||
      !origins.includes(origin) ||
      data?.source !== "stagewright" ||
      data.type !== "theme"
    ) {
      return;
    }
    for (const name of shown) {
      root.style.removeProperty(name);
    }
    shown = Object.keys(data.tokens ?? {});
    for (const name of shown) {
      root.style.setProperty(name, data.tokens[name]);
    }
    if (!data.tokens && document.readyState === "complete") {
      window.parent.postMessage({ source: "stagewright", type: "theme", ...describe() }, origin);
    }
  });
}
