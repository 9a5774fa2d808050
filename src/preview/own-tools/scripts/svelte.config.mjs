// @ts-nocheck: an app's type check may take this file in.
import own from "./own-config";

// An adapter packs the build for one host. Here `vite preview` serves it as it is.
export default { ...own, kit: { ...own.kit, adapter: undefined } };
