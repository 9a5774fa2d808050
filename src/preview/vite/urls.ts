export const SCRIPT_URL = "/_stagewright/app.js";
export const STYLE_URL = "/_stagewright/app.css";
export const VENDOR_URL = "/_stagewright/vendor/";
export const ASSET_URL = "/_stagewright/assets/";
/** Stands in a built page where the service puts what differs between projects. */
export const HEAD_SLOT = "<!--stagewright-head-->";

export function assetUrl(path: string): string {
  const encoded = path.split("/").map(encodeURIComponent).join("/");
  return path.startsWith("public/") ? encoded.slice("public".length) : ASSET_URL + encoded;
}
