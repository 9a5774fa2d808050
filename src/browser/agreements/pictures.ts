import type { Agreement } from "./agreement.ts";

/** A picture that the source names by its path is there. It needn't be waited for, since the files are known. */
export const pictureIsThere: Agreement = {
  name: "picture is there",
  subjects: ({ after }, { missingPictures }) =>
    after.screen.pictures.map(({ path }) => path).filter((path) => missingPictures.includes(path)),
  test: async (path, { after }) => ({
    message: path.startsWith("/src/")
      ? `The picture ${path} is broken once the app is built, since only public/ is served. Import the file, and use what the import gives.`
      : `The picture ${path} is broken, since the app has no such file to serve. Add it, or show something else.`,
    places: after.screen.pictures.find((picture) => picture.path === path)?.places,
  }),
};
