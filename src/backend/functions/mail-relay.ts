import { once } from "node:events";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { html } from "hono/html";
import { messageOf } from "../../platform/errors.ts";
import { readLimited } from "../../platform/read-limited.ts";
import { tempFolder } from "../../platform/sandbox/owned-folders.ts";
import type { AppEnvironment, OutgoingMail } from "../../preview/app.ts";
import type { Gateway } from "../../preview/sandboxed/backend-gateway.ts";

const MAX_BYTES = 10 * 2 ** 20;
const MAX_RECIPIENTS = 50;

async function read(raw: Buffer): Promise<Omit<OutgoingMail, "to">> {
  const { default: PostalMime } = await import("postal-mime");
  const { subject = "", text = "", html: markup, replyTo, attachments } = await PostalMime.parse(raw);
  const links = `${text} ${markup?.replaceAll("&amp;", "&") ?? ""}`.match(/https?:\/\/[^\s"'<>]+/g);
  return {
    subject,
    html: markup ?? String(html`<p style="white-space: pre-wrap">${text}</p>`),
    links: [...new Set(links)].slice(0, 20),
    extras: {
      text: text || undefined,
      replyTo: replyTo?.[0]?.address,
      attachments: attachments.map(({ filename, mimeType, content, contentId }) => ({
        filename: filename ?? undefined,
        contentType: mimeType,
        content: Buffer.from(content as ArrayBuffer),
        cid: contentId?.replace(/^<|>$/g, ""),
      })),
    },
  };
}

/** An SMTP server for one function, so that it sends mail as it would anywhere, and never holds the real password. */
export async function openMailRelay(environment: () => AppEnvironment | undefined): Promise<Gateway> {
  const { SMTPServer } = await import("smtp-server");
  const dir = tempFolder();
  const socketPath = join(dir, "mail.sock");

  async function relay(raw: Buffer | undefined, recipients: string[]): Promise<void> {
    if (!raw) {
      throw new Error("A message may have 10 MiB at most.");
    }
    const message = await read(raw);
    for (const to of recipients) {
      await environment()?.sendMail({ ...message, to });
    }
  }

  const server = new SMTPServer({
    disabledCommands: ["STARTTLS", "AUTH"],
    disableReverseLookup: true,
    maxClients: 16,
    size: MAX_BYTES,
    closeTimeout: 100,
    onRcptTo: (_address, { envelope }, done) =>
      done(
        envelope.rcptTo.length < MAX_RECIPIENTS
          ? undefined
          : new Error(`A message may have ${MAX_RECIPIENTS} recipients.`),
      ),
    onData(stream, { envelope }, done) {
      readLimited(stream, MAX_BYTES)
        .then((raw) =>
          relay(
            raw,
            envelope.rcptTo.map(({ address }) => address),
          ),
        )
        .then(
          () => done(),
          (error) => done(new Error(messageOf(error))),
        );
    },
  }).on("error", () => {});
  await once(server.listen(socketPath), "listening");
  return {
    socketPath,
    async close() {
      server.close();
      await rm(dir, { recursive: true, force: true });
    },
  };
}
