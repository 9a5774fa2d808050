import { once } from "node:events";
import { get as httpGet, type IncomingMessage } from "node:http";
import { get as httpsGet } from "node:https";
import type { LookupFunction } from "node:net";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { Refusal } from "../../platform/errors.ts";
import { VERSION } from "../../platform/package-info.ts";
import type { Policy } from "../../platform/policy/policy.ts";
import { describeBytes } from "../../platform/policy/write-policy.ts";
import { publicAddresses, type Resolver, systemResolver } from "../../platform/public-address.ts";
import { readLimited } from "../../platform/read-limited.ts";
import { untilAborted } from "../../platform/until-aborted.ts";
import { type Conversions, isPdf } from "../conversions.ts";
import { withDeadline } from "../deadline.ts";

const HEADERS = {
  "user-agent": `Stagewright/${VERSION}`,
  accept: "text/markdown, text/html;q=0.9, */*;q=0.5",
  "accept-encoding": "gzip, br",
};

const TEXT_TYPE = /^text\/|^[^;]*\b(\w*json\w*|xml|javascript)\b/;
const HTML_TYPE = /^[^;]*html/;

type Options = { limits: Policy["web"]; conversions: Conversions; signal: AbortSignal; resolve?: Resolver };

export function webUrl(address: string, base?: URL): URL {
  const url = URL.parse(address.trim(), base?.href);
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    throw new Refusal("Only http:// and https:// URLs with no password in them can be fetched.");
  }
  return url;
}

async function request(
  url: URL,
  { limits, signal, resolve = systemResolver }: Options,
): Promise<IncomingMessage> {
  const addresses = await untilAborted(publicAddresses(url, limits.allowPrivate, resolve), signal);
  // The connection uses the addresses that were checked. A second lookup could answer differently.
  const lookup: LookupFunction = (_hostname, _options, found) => found(null, addresses);
  const options = { headers: HEADERS, signal, agent: false, lookup, autoSelectFamily: true };
  const [response] = await once((url.protocol === "https:" ? httpsGet : httpGet)(url, options), "response");
  return response;
}

function inflated(response: IncomingMessage): Readable {
  const encoding = response.headers["content-encoding"] ?? "identity";
  if (encoding === "identity") {
    return response;
  }
  // A failure reaches whoever reads the result.
  return pipeline(response, encoding === "br" ? createBrotliDecompress() : createUnzip(), () => {});
}

async function download(start: URL, options: Options): Promise<{ url: URL; type: string; bytes: Buffer }> {
  const { maxRedirects, maxBytes } = options.limits;
  let url = start;
  for (let redirects = 0; redirects <= maxRedirects; redirects += 1) {
    const response = await request(url, options);
    const { statusCode = 0, headers } = response;
    if (statusCode >= 300) {
      response.destroy();
      if (statusCode >= 400 || !headers.location) {
        throw new Refusal(`${url.href} answered ${statusCode}. Check the address, or use another source.`);
      }
      url = webUrl(headers.location, url);
      continue;
    }
    const bytes = await readLimited(inflated(response), maxBytes);
    if (!bytes) {
      throw new Refusal(`The page is over ${describeBytes(maxBytes)}. Fetch a smaller one.`);
    }
    return { url, type: headers["content-type"]?.toLowerCase() ?? "text/plain", bytes };
  }
  throw new Refusal(`The page redirects more than ${maxRedirects} times. Use another source.`);
}

function decoded(bytes: Buffer, type: string): string {
  // In any other kind of text, these words are only words.
  const head = HTML_TYPE.test(type) ? bytes.toString("latin1", 0, 1024) : "";
  const [, charset = "utf-8"] = /charset=["']?([\w-]+)/i.exec(`${type} ${head}`) ?? [];
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    // As in a browser, an unknown charset is read as the default.
    return bytes.toString();
  }
}

/** One page as Markdown. Every hop is checked after DNS, and the size limit counts inflated bytes. */
export async function fetchPage(address: string, options: Options): Promise<{ url: string; text: string }> {
  const { limits, conversions, signal } = options;
  const start = webUrl(address);
  const limit = { what: "The fetch", seconds: limits.seconds, signal };
  const { url, type, bytes } = await withDeadline(limit, (limited) =>
    download(start, { ...options, signal: limited }),
  );
  if (isPdf(bytes)) {
    return { url: url.href, text: await conversions.pdfText(bytes, signal) };
  }
  if (!TEXT_TYPE.test(type)) {
    throw new Refusal(`That is ${type}, not a page. Only HTML, text, JSON and PDF can be read.`);
  }
  const text = decoded(bytes, type);
  return {
    url: url.href,
    text: HTML_TYPE.test(type) ? await conversions.markdown(text, url.href, signal) : text,
  };
}
