import type { LogEntry } from "../../api/backend.ts";
import { publicAddresses, systemResolver } from "../../platform/public-address.ts";
import type { AppEnvironment } from "../../preview/app.ts";
import { maskSecrets } from "../../projects/secrets.ts";
import type { Values } from "./variables.ts";

type Log = (entry: Omit<LogEntry, "at">) => void;

/** A host with no port stands for the web's two. `*.` stands for any subdomain. */
export function isListed(hosts: string[], { hostname, port }: URL): boolean {
  return hosts.some((host) => {
    const [name = "", listedPort] = host.split(":");
    const isName = name.startsWith("*.") ? hostname.endsWith(name.slice(1)) : hostname === name;
    return (
      isName &&
      (listedPort ? [listedPort] : ["80", "443"]).includes(port || (listedPort === "80" ? "80" : "443"))
    );
  });
}

/** `allowPrivate` is the operator's list, which an owner's can't widen. */
export function visitorEnvironment(
  values: Values,
  rules: { hosts: string[]; allowPrivate: string[] } & Pick<AppEnvironment, "sendMail">,
  log: Log,
): AppEnvironment {
  return {
    ...values,
    sendMail: rules.sendMail,
    async reach(url) {
      if (!isListed(rules.hosts, url)) {
        throw new Error(
          `${url.host} is not among the hosts that this app may reach. Its owner can add it in the app's settings.`,
        );
      }
      return publicAddresses(url, rules.allowPrivate, systemResolver);
    },
    log: (entry) => log({ ...entry, message: maskSecrets(values.secrets, entry.message) }),
  };
}

export function checkEnvironment(
  values: Values,
  log: Log,
  sendMail: AppEnvironment["sendMail"],
): AppEnvironment {
  return {
    ...values,
    sendMail,
    reach: ({ host }) =>
      Promise.reject(new Error(`A check reaches no outside host, so the call to ${host} was not made.`)),
    log,
  };
}
