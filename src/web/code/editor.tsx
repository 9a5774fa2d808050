import { historyField, indentWithTab } from "@codemirror/commands";
import { css } from "@codemirror/lang-css";
import { html } from "@codemirror/lang-html";
import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { sql } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { Annotation, EditorState, type Extension, type StateEffect, type Text } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import type { CodeFault } from "../../api/client.ts";

const LANGUAGES: [RegExp, () => Extension][] = [
  [/\.[cm]?[jt]sx?$/i, () => javascript({ jsx: true, typescript: true })],
  [/\.css$/i, css],
  [/\.(html|svelte|svg)$/i, html],
  [/\.json$/i, json],
  [/\.sql$/i, sql],
];

const highlighting = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent-text)" },
  { tag: [tags.string, tags.attributeValue], color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null, tags.attributeName], color: "var(--warn)" },
  { tag: [tags.typeName, tags.tagName, tags.function(tags.variableName)], color: "var(--info)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const FIELDS = { history: historyField };
const fromOutside = Annotation.define<true>();

/** The cursor, scroll and undo history of files that were open, so that changing tabs loses none of them. */
const leftAt = new Map<string, { state: unknown; scroll: StateEffect<unknown> }>();

/** Where to put the cursor. `visit` differs each time, so that the same line can be asked for twice. */
export type Jump = { line: number; visit: string };

type Props = {
  id: string;
  path: string;
  text: string;
  faults: CodeFault[] | undefined;
  jump: Jump | undefined;
  isReadOnly: boolean;
  onChange(text: string): void;
};

const lineAt = (doc: Text, number = 1) => doc.line(Math.min(Math.max(1, number), doc.lines));

function diagnosticOf(doc: Text, { line, message }: CodeFault): Diagnostic {
  const { from, to, text } = lineAt(doc, line);
  return { from: Math.min(to, from + text.length - text.trimStart().length), to, severity: "error", message };
}

/** Replaces only what differs, which leaves the cursor where it is. */
function showText(view: EditorView, text: string): void {
  const [before, after] = [view.state.doc.toString(), text.replace(/\r\n?/g, "\n")];
  if (before === after) {
    return;
  }
  const shortest = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shortest && before[start] === after[start]) {
    start += 1;
  }
  while (end < shortest - start && before.at(-1 - end) === after.at(-1 - end)) {
    end += 1;
  }
  const changes = { from: start, to: before.length - end, insert: after.slice(start, after.length - end) };
  view.dispatch({ changes, annotations: fromOutside.of(true) });
}

/** Keeps the file's own line endings. Give it a new `key` for another file. */
export default function Editor({ id, path, text, faults, jump, isReadOnly, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const lineEnding = useRef("\n");
  const report = useEffectEvent(onChange);
  const open = useEffectEvent(() => {
    const extensions = [
      basicSetup,
      keymap.of([indentWithTab]),
      lintGutter(),
      LANGUAGES.find(([pattern]) => pattern.test(path))?.[1]() ?? [],
      syntaxHighlighting(highlighting),
      EditorState.readOnly.of(isReadOnly),
      EditorView.contentAttributes.of({ "aria-label": `Contents of ${path}`, tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged, state, transactions }) => {
        if (docChanged && !transactions.some((transaction) => transaction.annotation(fromOutside))) {
          report(state.doc.toJSON().join(lineEnding.current));
        }
      }),
    ];
    const earlier = leftAt.get(id);
    return new EditorView({
      parent: parent.current ?? undefined,
      state: earlier
        ? EditorState.fromJSON(earlier.state, { extensions }, FIELDS)
        : EditorState.create({ doc: text, extensions }),
      scrollTo: earlier?.scroll,
    });
  });

  // A layout effect's clean-up comes while the editor is still in the page and knows how far it is scrolled.
  useLayoutEffect(() => {
    const opened = open();
    view.current = opened;
    return () => {
      leftAt.set(id, { state: opened.state.toJSON(FIELDS), scroll: opened.scrollSnapshot() });
      opened.destroy();
    };
  }, [id]);

  useLayoutEffect(() => {
    if (text.includes("\n")) {
      lineEnding.current = text.includes("\r\n") ? "\r\n" : "\n";
    }
    if (view.current) {
      showText(view.current, text);
    }
  }, [text]);

  useEffect(() => {
    const state = view.current?.state;
    if (state && faults) {
      view.current?.dispatch(
        setDiagnostics(
          state,
          faults.map((fault) => diagnosticOf(state.doc, fault)),
        ),
      );
    }
  }, [faults]);

  const { line, visit } = jump ?? {};
  // Before the first paint, or the file flashes at its top.
  useLayoutEffect(() => {
    if (view.current && visit) {
      const { from } = lineAt(view.current.state.doc, line);
      view.current.dispatch({
        selection: { anchor: from },
        effects: EditorView.scrollIntoView(from, { y: "center" }),
      });
      view.current.focus();
    }
  }, [line, visit]);

  return <div ref={parent} className="editor" />;
}
