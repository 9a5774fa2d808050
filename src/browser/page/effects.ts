// Notes what an action did, and stands in for the parts of a browser that need a person.

import type { Effects } from "../observations.ts";
import { CHECKOUT_PATH } from "../stand-ins.ts";
import { chooseFile } from "./files.ts";
import { strayButton } from "./stray-submit.ts";
import { pause, tracked, work, wrap } from "./work.ts";

const MAX_ADDRESSES = 5;

export const currentAddress = (): string => location.pathname + location.search + location.hash;

export const effects: Effects = { didSomething: false, showedText: false };

/** What `alert` said since the last action, which a journey can see. */
export const alerts: string[] = [];

export function forgetEffects(): void {
  Object.assign(effects, {
    didSomething: false,
    showedText: false,
    leftBlank: false,
    threw: false,
    handedOver: false,
    scrolled: false,
    addresses: undefined,
    lostInput: undefined,
    straySubmit: undefined,
    row: undefined,
    heldBack: undefined,
  });
  alerts.length = 0;
}

function noteMutations(mutations: MutationRecord[]): void {
  effects.didSomething = true;
  for (const { type, target, addedNodes } of mutations) {
    if (type !== "attributes") {
      work.activity += 1;
      const nodes = type === "characterData" ? [target] : [...addedNodes];
      effects.showedText ||= nodes.some((node) => node.textContent?.trim());
    }
  }
}

function note(owner: object, names: string[], answer?: (args: unknown[]) => unknown): void {
  for (const name of names) {
    wrap(owner, name, (call, args) => {
      effects.didSomething = true;
      return answer ? answer(args) : call(...args);
    });
  }
}

function noteAs(effect: "handedOver" | "scrolled", owner: object, names: string[]): void {
  for (const name of names) {
    wrap(owner, name, (call, args) => {
      effects[effect] = true;
      return call(...args);
    });
  }
}

export function watchEffects(): void {
  new MutationObserver(noteMutations).observe(document, {
    childList: true,
    subtree: true,
    characterData: true,
    attributes: true,
  });
  note(window, ["alert"], ([text]) => {
    effects.showedText = true;
    alerts.push(String(text));
  });
  note(window, ["confirm"], () => true);
  // A figure does for a question after words too, and a suggested date or amount is left as it is.
  note(window, ["prompt"], ([, given = ""]) => (/\d/.test(`${given}`) ? `${given}` : `${given}2`));
  note(window, ["print"], () => undefined);
  note(Clipboard.prototype, ["writeText", "write"], () => Promise.resolve());
  note(window, ["open", "scrollTo", "scrollBy"]);
  note(Element.prototype, ["scrollIntoView", "scrollTo", "scrollBy", "requestFullscreen"]);
  for (const name of ["pushState", "replaceState"]) {
    wrap(History.prototype, name, (call, args) => {
      call(...args);
      effects.didSomething = true;
      effects.addresses = [...(effects.addresses ?? []), currentAddress()].slice(0, MAX_ADDRESSES);
    });
  }
  note(Storage.prototype, ["setItem", "removeItem"]);
  note(HTMLMediaElement.prototype, ["play", "pause"]);
  note(URL, ["createObjectURL"]);
  noteAs("handedOver", window, ["open", "print"]);
  noteAs("handedOver", Clipboard.prototype, ["writeText", "write"]);
  noteAs("handedOver", URL, ["createObjectURL"]);
  noteAs("handedOver", HTMLAnchorElement.prototype, ["click"]);
  noteAs("scrolled", Element.prototype, ["scrollIntoView"]);
  // Other windows are closed unseen, and a payment must be able to go on.
  wrap(window, "open", (call, args) =>
    String(args[0]).includes(CHECKOUT_PATH) ? location.assign(String(args[0])) : call(...args),
  );
  note(CanvasRenderingContext2D.prototype, ["clearRect"]);

  // Going back, and leaving the document, both start in the browser's own process, a moment later.
  for (const name of ["back", "forward", "go"]) {
    wrap(History.prototype, name, (call, args) => {
      effects.didSomething = true;
      call(...args);
      const moved = new Promise((resolve) => addEventListener("popstate", resolve, { once: true }));
      void tracked(Promise.race([moved, pause(500)]));
    });
  }
  addEventListener("error", () => Object.assign(effects, { threw: true }));
  addEventListener("submit", (event) => Object.assign(effects, { straySubmit: strayButton(event) }), true);
  addEventListener("beforeunload", () => {
    effects.handedOver = true;
    void tracked(pause(200));
  });

  const onClick = (element: unknown) => {
    const isFileInput = element instanceof HTMLInputElement && element.type === "file";
    if (isFileInput) {
      effects.didSomething = true;
      chooseFile(element);
    }
    return isFileInput;
  };
  for (const name of ["click", "showPicker"]) {
    wrap(HTMLInputElement.prototype, name, (call, _, self) => void (onClick(self) || call()));
  }
  addEventListener("click", (event) => onClick(event.target) && event.preventDefault());
}
