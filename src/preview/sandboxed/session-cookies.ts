import type { App } from "../app.ts";

const nameFor = (url: string): string => `sb-${new URL(url).hostname.split(".")[0]}-auth-token`;

/** `@supabase/ssr` names its cookies after the backend's host, which a server and a browser know by different names. */
export function sessionCookies(
  request: Request,
  { backend }: App,
): { inward(request: Request): Request; outward(response: Response): Response } {
  const browsers = nameFor(backend?.kind === "hosted" ? backend.url : request.url);
  const servers = nameFor("http://127.0.0.1");
  return {
    inward(incoming) {
      const cookie = incoming.headers.get("cookie");
      if (!cookie?.includes(browsers)) {
        return incoming;
      }
      const headers = new Headers(incoming.headers);
      headers.set("cookie", cookie.replaceAll(browsers, servers));
      const { url, method, body } = incoming;
      return new Request(url, { method, headers, body, duplex: "half" } as RequestInit);
    },
    outward(response) {
      const cookies = response.headers.getSetCookie();
      response.headers.delete("set-cookie");
      for (const cookie of cookies) {
        response.headers.append(
          "set-cookie",
          cookie.startsWith(servers) ? browsers + cookie.slice(servers.length) : cookie,
        );
      }
      return response;
    },
  };
}
