import { css } from "@codemirror/lang-css";
import { html } from "@codemirror/lang-html";
import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { sql } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorState, type Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { useEffect, useEffectEvent, useRef } from "react";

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

type Props = { path: string; initialText: string; isReadOnly: boolean; onChange(text: string): void };

/** Keeps the file's own line endings. Give it a new `key` to load other text. */
export default function Editor({ path, initialText, isReadOnly, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const report = useEffectEvent(onChange);
  const open = useEffectEvent(() => {
    const lineEnding = initialText.includes("\r\n") ? "\r\n" : "\n";
    return new EditorView({
      parent: parent.current ?? undefined,
      doc: initialText,
      extensions: [
        basicSetup,
        LANGUAGES.find(([pattern]) => pattern.test(path))?.[1]() ?? [],
        syntaxHighlighting(highlighting),
        EditorState.readOnly.of(isReadOnly),
        EditorView.contentAttributes.of({ "aria-label": `Contents of ${path}`, tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) {
            report(state.doc.toJSON().join(lineEnding));
          }
        }),
      ],
    });
  });
  useEffect(() => {
    const view = open();
    return () => view.destroy();
  }, []);
  return <div ref={parent} className="editor" />;
}
