import { findSecrets } from "../gates/secrets.ts";
import { RequestError } from "../platform/errors.ts";
import { textOf } from "../platform/text.ts";
import { isBinary } from "../projects/stage/text-file.ts";

const MAX_LISTED = 10;

/** A key that reaches git stays in its history, so it is refused before that. */
export function checkNoSecrets(files: Iterable<readonly [string, Buffer]>): void {
  const places = [...files]
    .filter(([, bytes]) => !isBinary(bytes))
    .flatMap(([path, bytes]) =>
      findSecrets(/\.sql$/i.test(path) ? textOf(bytes) : bytes.toString()).map(
        ({ kind, line }) => `${path}:${line} (${kind})`,
      ),
    );
  if (places.length > 0) {
    const message = `There is a secret in ${places.slice(0, MAX_LISTED).join(", ")}. Nothing was stored. Remove it and try again.`;
    throw new RequestError(400, "secret_in_source", message);
  }
}
