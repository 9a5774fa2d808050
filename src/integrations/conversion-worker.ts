export async function pdfPages(bytes: Uint8Array): Promise<string[]> {
  const { extractText, getDocumentProxy } = await import("unpdf");
  const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  return (await extractText(document)).text;
}

export async function markdown({ html, url }: { html: string; url: string }): Promise<string> {
  const { default: Turndown } = await import("turndown");
  const converter = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  converter.remove(["script", "style", "noscript", "template", "iframe", "nav"]);
  converter.addRule("absolute links", {
    filter: "a",
    replacement(text, node) {
      const target = URL.parse(node.getAttribute("href") ?? "", url);
      return text.trim() && target?.protocol.startsWith("http") ? `[${text.trim()}](${target.href})` : text;
    },
  });
  converter.addRule("images as their text", {
    filter: "img",
    replacement: (_, node) => node.getAttribute("alt") ?? "",
  });
  return converter.turndown(html);
}
