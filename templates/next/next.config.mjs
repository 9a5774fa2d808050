// Stagewright checks types beside the build, and traces errors through source maps.
const preview = {
  typescript: { ignoreBuildErrors: true },
  productionBrowserSourceMaps: true,
  images: { unoptimized: true },
  experimental: { serverSourceMaps: true },
};

export default process.env.STAGEWRIGHT_PREVIEW ? preview : {};
