import type { Exchange } from "./exchange.ts";

const UPLOAD = /^\/storage\/v1\/object\/(?!(?:list|sign|upload|move|copy)(?:\/|$))[^/]+\/(.+)/;

/** The files that an app has uploaded in a check, which it should be able to get back. */
export class Uploads {
  #files: { key: string; userId?: string }[] = [];

  /** For each write that succeeded. */
  note({ pathname }: URL, { api, method, userId }: Exchange): void {
    const key = method === "DELETE" ? undefined : UPLOAD.exec(pathname)?.[1];
    if (key) {
      this.#files.push({ key, userId });
    } else if (api === "storage" || api === "functions") {
      // Any of them may have been moved or removed.
      this.forget();
    }
  }

  /** A picture is asked for with no session, and another person may rightly be refused. */
  isAskedFor({ pathname }: URL, { api, userId }: Exchange): boolean {
    const isOwn = (owner?: string) => (pathname.includes("/object/public/") ? !userId : owner === userId);
    return (
      api === "storage" && this.#files.some((file) => pathname.endsWith(`/${file.key}`) && isOwn(file.userId))
    );
  }

  forget(): void {
    this.#files = [];
  }
}
