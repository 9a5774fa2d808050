import { X } from "lucide-react";
import { type RefObject, useEffect, useState } from "react";
import type { TextResult } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Problem } from "../ui/states.tsx";
import { useWindowEvent } from "../ui/use-window-event.ts";
import { readPreviewMessage } from "./preview-messages.ts";
import {
  colourLike,
  coloursOf,
  fontsOf,
  hexOf,
  type PageTheme,
  radiusOf,
  type Tokens,
  withRadius,
} from "./theme-tokens.ts";

const ASK_AGAIN_MS = 500;
const MAX_RADIUS_PX = 24;

type Props = {
  frame: RefObject<HTMLIFrameElement | null>;
  origin: string;
  onClose(result?: TextResult): void;
};

function Controls({
  theme,
  changed,
  change,
}: {
  theme: PageTheme;
  changed: Tokens;
  change(tokens: Tokens): void;
}) {
  const [showsAll, setShowsAll] = useState(false);
  const now = { ...theme.tokens, ...changed };
  const colours = coloursOf(theme.tokens);
  const main = colours.filter(({ isMain }) => isMain);
  const shown = showsAll || main.length === 0 ? colours : main;
  const fonts = fontsOf(theme);
  const radius = radiusOf(now);
  return (
    <>
      {colours.length === 0 && (
        <p className="small muted">This app's colours aren't in a theme. Ask for them in the chat.</p>
      )}
      <div className="swatches">
        {shown.map(({ name, label }) => (
          <label key={name} className="row small">
            <input
              type="color"
              value={hexOf(now[name] ?? "")}
              onChange={({ target }) =>
                change({ [name]: colourLike(theme.tokens[name] ?? "", target.value) })
              }
            />
            {label}
          </label>
        ))}
      </div>
      {shown.length < colours.length && (
        <button type="button" className="link small start" onClick={() => setShowsAll(true)}>
          More colours
        </button>
      )}
      {fonts.names.map(([name, label]) => (
        <label key={name} className="field">
          {label}
          <select
            value={changed[name] ?? theme.tokens[name]}
            onChange={({ target }) => change({ [name]: target.value })}
          >
            <option value={theme.tokens[name]}>As it is</option>
            {Object.entries(fonts.choices).map(([font, stack]) => (
              <option key={font} value={stack}>
                {font}
              </option>
            ))}
          </select>
        </label>
      ))}
      {radius !== undefined && (
        <label className="field">
          Corners
          <input
            type="range"
            max={MAX_RADIUS_PX}
            value={radius}
            onChange={({ target }) => change(withRadius(theme.tokens, target.valueAsNumber))}
          />
        </label>
      )}
    </>
  );
}

/** Shows a change of colours, fonts and corners in the frame at once. Give it a new `key` for each frame. */
export function ThemePanel({ frame, origin, onClose }: Props) {
  const { project } = useProject();
  const [theme, setTheme] = useState<PageTheme>();
  const [changed, setChanged] = useState<Tokens>({});
  const tokens = Object.fromEntries(
    Object.entries(changed).filter(([name, value]) => value !== theme?.tokens[name]),
  );
  const save = useAction(async () =>
    onClose(await api.editor(project.id).changeTheme({ tokens, scheme: theme?.isDark ? "dark" : "light" })),
  );

  useWindowEvent("message", (event) => {
    const isFromApp = event.origin === origin && event.source === frame.current?.contentWindow;
    const message = isFromApp ? readPreviewMessage(event.data) : undefined;
    if (message?.type === "theme") {
      setTheme((known) => known ?? message);
    }
  });
  useEffect(() => {
    const show = (shown?: Tokens) =>
      frame.current?.contentWindow?.postMessage(
        { source: "stagewright", type: "theme", tokens: shown },
        origin,
      );
    // With no tokens the page tells of its own, once it has loaded.
    const timer = theme ? undefined : setInterval(() => show(), ASK_AGAIN_MS);
    show(theme && changed);
    return () => {
      clearInterval(timer);
      show({});
    };
  }, [frame, origin, theme, changed]);

  return (
    <section className="theme-panel stack" aria-label="Look">
      <div className="row">
        <h2 className="grow">{theme?.isDark ? "Look, in dark" : "Look"}</h2>
        <IconButton
          icon={X}
          label="Close without saving"
          disabled={save.isPending}
          onClick={() => onClose()}
        />
      </div>
      <fieldset className="stack" disabled={save.isPending}>
        {theme && (
          <Controls theme={theme} changed={changed} change={(more) => setChanged({ ...changed, ...more })} />
        )}
      </fieldset>
      <Problem error={save.error} />
      <ActionButton action={save} disabled={Object.keys(tokens).length === 0}>
        {save.isPending ? "Trying the app with it" : "Save the look"}
      </ActionButton>
    </section>
  );
}
