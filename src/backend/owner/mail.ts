import type { MailMessage, Smtp } from "../../api/backend.ts";
import { messageOf } from "../../platform/errors.ts";
import { publicAddresses, systemResolver } from "../../platform/public-address.ts";
import type { Cipher } from "../../platform/store/cipher.ts";
import type { Database } from "../../platform/store/database.ts";
import type { OutgoingMail } from "../../preview/app.ts";
import type { Environment, Place } from "../environments/environments.ts";
import type { AppLogs } from "./app-logs.ts";
import { keepNewest } from "./keep-newest.ts";

const KEPT = 200;
const TIMEOUTS = { connectionTimeout: 10_000, greetingTimeout: 10_000, socketTimeout: 20_000 };

type Parts = {
  database: Database;
  cipher: Cipher;
  logs: AppLogs;
  smtp: Smtp | undefined;
  allowPrivate: string[];
};

/**
 * Live's mail goes out by the app's own SMTP server, or else the service's. With neither, if sending fails, and always
 * in the preview, whose users may be copies of real ones, it lands in the environment's inbox.
 */
export class Mail {
  readonly #parts: Parts;
  readonly #sending = new Set<Promise<void>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  ownServerOf({ projectId, smtp }: Environment): Smtp | undefined {
    const text = smtp && this.#parts.cipher.open(smtp, `${projectId} smtp`);
    return text ? JSON.parse(text) : undefined;
  }

  seal(projectId: string, smtp: Smtp): string {
    return this.#parts.cipher.seal(JSON.stringify(smtp), `${projectId} smtp`);
  }

  canSend(environment: Environment): boolean {
    return environment.kind === "live" && (this.ownServerOf(environment) ?? this.#parts.smtp) !== undefined;
  }

  /** Wherever mail can be sent, an address counts only once its owner has confirmed it. */
  confirmsEmail(environment: Environment): boolean {
    return environment.confirmEmail || this.canSend(environment);
  }

  /** Signs in to the server, and sends nothing. */
  async tryServer(projectId: string, smtp: Smtp): Promise<void> {
    await (await this.#transport(smtp, projectId)).verify();
  }

  async deliver(environment: Environment, message: MailMessage): Promise<void> {
    if (!this.canSend(environment)) {
      return this.#keep(environment, message);
    }
    // Not awaited: a slower answer would tell a visitor that the address has an account.
    const sending = this.#send(environment, message)
      .catch((error) => {
        const why = `"${message.subject}" was not sent to ${message.to}, and is in the inbox: ${messageOf(error)}`;
        this.#parts.logs.add(environment, { source: "mail", level: "error", message: why });
        return this.#keep(environment, message);
      })
      .catch(console.error)
      .finally(() => this.#sending.delete(sending));
    this.#sending.add(sending);
  }

  /** A function waits for the server's answer, so that it can tell what was sent. `mayUseServices` counts it against the app's limit. */
  async sendForFunction(
    environment: Environment,
    { extras, ...message }: OutgoingMail,
    mayUseServices: () => Promise<boolean>,
  ): Promise<void> {
    if (!this.canSend(environment)) {
      return this.#keep(environment, message);
    }
    if (!environment.smtp && !(await mayUseServices())) {
      throw new Error(
        "The app has sent its mail for this hour. With a mail server of its own it has no such limit.",
      );
    }
    await this.#send(environment, { ...message, extras });
  }

  /** Newest first. */
  async inbox({ projectId, kind }: Place): Promise<MailMessage[]> {
    const { database, cipher } = this.#parts;
    const query = database.selectFrom("app_mail").select("sealed").where("project_id", "=", projectId);
    const rows = await query.where("environment", "=", kind).orderBy("position", "desc").execute();
    return rows.flatMap(({ sealed }) => JSON.parse(cipher.open(sealed, `${projectId} mail`) ?? "[]"));
  }

  async close(): Promise<void> {
    await Promise.all(this.#sending);
  }

  /** A server that an account chose must be on the public internet, and is reached at the address that was checked. */
  async #transport({ url: address }: Smtp, chosenBy?: string) {
    const { database, allowPrivate } = this.#parts;
    const { createTransport } = await import("nodemailer");
    const project = chosenBy
      ? await database
          .selectFrom("projects")
          .select("account_id")
          .where("id", "=", chosenBy)
          .executeTakeFirst()
      : undefined;
    if (!project?.account_id) {
      return createTransport({ url: address, ...TIMEOUTS });
    }
    const url = new URL(address);
    const secure = url.protocol === "smtps:";
    const port = Number(url.port) || (secure ? 465 : 587);
    const [checked] = await publicAddresses(
      new URL(`http://${url.hostname}:${port}`),
      allowPrivate,
      systemResolver,
    );
    const auth = url.username
      ? { user: decodeURIComponent(url.username), pass: decodeURIComponent(url.password) }
      : undefined;
    return createTransport({
      host: checked?.address,
      port,
      secure,
      auth,
      tls: { servername: url.hostname },
      ...TIMEOUTS,
    });
  }

  async #send(environment: Environment, { to, subject, html, extras }: OutgoingMail): Promise<void> {
    const own = this.ownServerOf(environment);
    const smtp = (own ?? this.#parts.smtp) as Smtp;
    const transport = await this.#transport(smtp, own && environment.projectId);
    // As an object, an address with a comma in it stays one address.
    await transport.sendMail({ ...extras, from: smtp.from, to: { name: "", address: to }, subject, html });
  }

  async #keep(place: Place, message: MailMessage): Promise<void> {
    const { database, cipher } = this.#parts;
    const sealed = cipher.seal(
      JSON.stringify({ ...message, sentAt: new Date().toISOString() }),
      `${place.projectId} mail`,
    );
    await database
      .insertInto("app_mail")
      .values({ project_id: place.projectId, environment: place.kind, sealed })
      .execute();
    await keepNewest(database, "app_mail", place, KEPT);
  }
}
