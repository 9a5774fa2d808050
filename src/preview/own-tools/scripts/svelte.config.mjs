// An app's type check may take this file in.
// @ts-nocheck
import own from "./own-config";

// An adapter packs the build for one host. Here `vite preview` serves it as it is.
export default { ...own, kit: { ...own.kit, adapter: undefined } };
