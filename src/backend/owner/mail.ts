import { LRUCache } from "lru-cache";
import type { MailMessage } from "../../api/backend.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Settings } from "../../platform/settings.ts";
import type { Cipher } from "../../platform/store/cipher.ts";
import type { Database } from "../../platform/store/database.ts";
import type { AppLogs } from "./app-logs.ts";
import { keepNewest } from "./keep-newest.ts";

const KEPT = 200;
/** Any visitor can make an app send mail to any address. */
const MAX_SENT_PER_HOUR = 30;

type Parts = { database: Database; cipher: Cipher; logs: AppLogs; smtp: Settings["smtp"] };

/** Apps' mail goes out by SMTP if that is set. Otherwise, or if that fails, it lands in the project's inbox. */
export class Mail {
  readonly #parts: Parts;
  readonly #sent = new LRUCache<string, number>({ max: 10_000, ttl: 3_600_000, noUpdateTTL: true });
  readonly #sending = new Set<Promise<void>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async deliver(projectId: string, message: MailMessage): Promise<void> {
    const { smtp, logs } = this.#parts;
    if (!smtp) {
      return this.#keep(projectId, message);
    }
    // Not awaited: a slower answer would tell a visitor that the address has an account.
    const sending = this.#send(projectId, message, smtp)
      .catch((error) => {
        const why = `"${message.subject}" was not sent to ${message.to}, and is in the inbox: ${messageOf(error)}`;
        logs.add(projectId, { source: "mail", level: "error", message: why });
        return this.#keep(projectId, message);
      })
      .catch(console.error)
      .finally(() => this.#sending.delete(sending));
    this.#sending.add(sending);
  }

  /** Newest first. */
  async inbox(projectId: string): Promise<MailMessage[]> {
    const { database, cipher } = this.#parts;
    const query = database.selectFrom("app_mail").select("sealed").where("project_id", "=", projectId);
    const rows = await query.orderBy("position", "desc").execute();
    return rows.flatMap(({ sealed }) => JSON.parse(cipher.open(sealed, `${projectId} mail`) ?? "[]"));
  }

  async close(): Promise<void> {
    await Promise.all(this.#sending);
  }

  async #send(
    projectId: string,
    { to, subject, html }: MailMessage,
    smtp: { url: string; from: string },
  ): Promise<void> {
    const count = (this.#sent.get(projectId) ?? 0) + 1;
    this.#sent.set(projectId, count);
    if (count > MAX_SENT_PER_HOUR) {
      throw new Error(`An app may send ${MAX_SENT_PER_HOUR} messages an hour.`);
    }
    const { createTransport } = await import("nodemailer");
    const timeouts = { connectionTimeout: 10_000, greetingTimeout: 10_000, socketTimeout: 20_000 };
    // As an object, an address with a comma in it stays one address.
    const message = { from: smtp.from, to: { name: "", address: to }, subject, html };
    await createTransport({ url: smtp.url, ...timeouts }).sendMail(message);
  }

  async #keep(projectId: string, message: MailMessage): Promise<void> {
    const { database, cipher } = this.#parts;
    const sealed = cipher.seal(
      JSON.stringify({ ...message, sentAt: new Date().toISOString() }),
      `${projectId} mail`,
    );
    await database.insertInto("app_mail").values({ project_id: projectId, sealed }).execute();
    await keepNewest(database, "app_mail", projectId, KEPT);
  }
}
