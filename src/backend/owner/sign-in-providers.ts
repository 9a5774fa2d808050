import { type ProviderChange, type SignInName, signInNameSchema } from "../../api/backend.ts";
import { RequestError } from "../../platform/errors.ts";
import type { Cipher } from "../../platform/store/cipher.ts";
import type { Tree } from "../../projects/tree.ts";
import type { Site } from "../auth/call.ts";
import type { ProviderClient } from "../auth/providers.ts";
import type { Environment } from "../environments/environments.ts";

const SOURCE = /\.([jt]sx?|svelte|vue)$/;
/** Lovable's own wrapper has the same name, and never reaches Supabase's. */
const CALL = /(?<!lovable\s*\.auth\s*)\.signInWithOAuth\s*\(/;
const NAMED = /\bprovider\s*:\s*["'`]([a-z_]+)["'`]/g;

const called = new WeakMap<Tree, string[]>();

/** The providers that an app's code signs people in with. Where that is a variable, those that the code quotes. */
export function providersIn(tree: Tree): string[] {
  const find = () => {
    const sources = [...tree.files]
      .filter(([path]) => SOURCE.test(path))
      .map(([, bytes]) => bytes.toString());
    return sources.flatMap((source) =>
      source
        .split(CALL)
        .slice(1)
        .flatMap((rest) => {
          const named = [...(rest.split(")")[0] ?? "").matchAll(NAMED)].map(([, name]) => name as string);
          const isQuoted = (name: string) =>
            sources.some((each) => new RegExp(`[({=]\\s*["']${name}["']`).test(each));
          return named.length > 0 ? named : signInNameSchema.options.filter(isQuoted);
        }),
    );
  };
  const names = called.get(tree) ?? [...new Set(find())];
  called.set(tree, names);
  return names;
}

/** Environments' OAuth clients. A secret is stored encrypted, and is never read back. */
export class SignInProviders {
  readonly #cipher: Cipher;
  readonly #baseUrls: Partial<Record<SignInName, string>>;

  constructor(cipher: Cipher, baseUrls: Partial<Record<SignInName, string>>) {
    this.#cipher = cipher;
    this.#baseUrls = baseUrls;
  }

  /** The callback is fixed now, so that a new name or domain breaks nothing that was registered. */
  changed(
    { projectId, providers }: Environment,
    name: SignInName,
    change: ProviderChange,
    callbackUrl: string,
  ): Environment["providers"] {
    const { clientId, clientSecret } = change;
    if (!clientId !== !clientSecret) {
      throw new RequestError(400, "invalid_request", "Give both clientId and clientSecret, or neither.");
    }
    const sealed = clientSecret && this.#cipher.seal(clientSecret, `${projectId} ${name}`);
    return {
      ...providers,
      [name]: clientId && sealed ? { client: { clientId, sealed, callbackUrl } } : { ...providers[name] },
    };
  }

  clientOf({ projectId, providers }: Environment, name: SignInName): ProviderClient | undefined {
    const stored = providers[name]?.client;
    const clientSecret = stored && this.#cipher.open(stored.sealed, `${projectId} ${name}`);
    return stored && clientSecret ? { ...stored, clientSecret, baseUrl: this.#baseUrls[name] } : undefined;
  }

  /** Live never has a stand-in. */
  forSite(environment: Environment, tree: Tree): Pick<Site, "providers" | "hasStandIns"> {
    const hasStandIns = environment.kind === "preview";
    const isOn = (name: SignInName) =>
      hasStandIns && (name in environment.providers || providersIn(tree).includes(name));
    const entries = signInNameSchema.options.map((name) => [
      name,
      this.clientOf(environment, name) ?? (isOn(name) ? "stand-in" : undefined),
    ]);
    return { hasStandIns, providers: Object.fromEntries(entries) };
  }
}
