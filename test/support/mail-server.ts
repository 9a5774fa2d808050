import { once } from "node:events";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";
import { afterAll } from "vitest";

/** A real SMTP server on loopback. It refuses an address that starts with "gone". */
export async function startMailServer() {
  const sent = [];
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    onRcptTo: ({ address }, _session, done) =>
      done(address.startsWith("gone") ? new Error("No such mailbox") : undefined),
    onData: (stream, _session, done) => text(stream).then((message) => done(void sent.push(message))),
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close());
  return { sent, url: `smtp://127.0.0.1:${server.server.address().port}` };
}

/** The first link of a message in quoted-printable. */
export function linkIn(message) {
  const decoded = message.replace(/=\r\n/g, "").replaceAll("=3D", "=").replaceAll("&amp;", "&");
  return /href="([^"]+)"/.exec(decoded)[1];
}
