// With no graphics card, blurs and animations cost more than the app's own code. So a page is laid out, and painted
// only while someone looks at it.
let sheet: CSSStyleSheet | undefined;

export function setPainting(isOn: boolean): void {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    document.adoptedStyleSheets.push(sheet);
  }
  // An app's `* { transition: all }` would fade the page in, and the picture would be pale.
  sheet.replaceSync(`html { transition: none !important; ${isOn ? "" : "opacity: 0 !important"} }`);
}
