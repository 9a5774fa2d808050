import adapter from "@sveltejs/adapter-node";
import { sveltekit } from "@sveltejs/kit/vite";
import tailwindcss from "@tailwindcss/vite";
import { defineConfig } from "vite";

const isPreview = Boolean(process.env.STAGEWRIGHT_PREVIEW);

export default defineConfig({
  plugins: [tailwindcss(), sveltekit({ adapter: adapter({ precompress: !isPreview }) })],
});
