import { posix } from "node:path";
import { Scanner } from "@tailwindcss/oxide";
import { compile } from "tailwindcss";
import type { SourceFault } from "../builder.ts";
import { cssFault } from "../css-syntax.ts";
import { lineAt } from "../source-text.ts";
import { PACKAGE_FILES, type Sources } from "./sources.ts";
import { readTailwindTheme } from "./tailwind-config.ts";

const USES_TAILWIND =
  /@(import|tailwind|apply|theme|reference|variant|custom-variant|utility|source)\b|theme\(|--(spacing|alpha)\(/;
const COMMENT_OR_STRING = /\/\*[\s\S]*?\*\/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/g;
const URL_TOKEN = /(@import\s+)?\burl\(\s*(?:"([^"]*)"|'([^']*)'|([^)\s"']*))\s*\)/gi;
const VERSION_3_THEME = "stagewright:tailwind-3-theme";

/** Makes a file part of the build, and returns its address. */
export type UseAsset = (path: string) => string;

/** Compiles an app's stylesheets with Tailwind, which gets its files and class names from Sources alone. */
export class Styles {
  readonly faults: SourceFault[] = [];
  readonly #sources: Sources;
  readonly #useAsset: UseAsset;

  constructor(sources: Sources, useAsset: UseAsset) {
    this.#sources = sources;
    this.#useAsset = useAsset;
  }

  async compile(file: string): Promise<string> {
    const read = [file];
    const css = this.#read(file);
    if (!USES_TAILWIND.test(css)) {
      return css;
    }
    try {
      const compiler = await compile(css, {
        base: file,
        loadModule: async (id, base) => {
          if (id !== VERSION_3_THEME) {
            throw new Error(`"${id}" can't be loaded: @plugin and @config are not available.`);
          }
          return { path: id, base, module: readTailwindTheme(this.#sources) };
        },
        loadStylesheet: async (id, importer) => {
          const target = this.#sources.resolve(id, importer, "style");
          if (target.kind !== "file" || !target.path.endsWith(".css")) {
            this.#fault(
              importer,
              id,
              target.kind === "fault" ? target.message : `"${id}" is not a stylesheet.`,
            );
            return { path: id, base: importer, content: "" };
          }
          read.push(target.path);
          return { path: target.path, base: target.path, content: this.#read(target.path) };
        },
      });
      // Browsers ignore an @import that comes after a rule.
      const imports: string[] = [];
      const rules = compiler.build(this.#classNames()).replace(/^@import .*;$/gm, (line) => {
        imports.push(line);
        return "";
      });
      return [...imports, rules].join("\n");
    } catch (error) {
      const { message } = error as Error;
      const subject = /`([^`]+)`/.exec(message)?.[1] ?? "";
      const own = read.filter((path) => !path.startsWith(PACKAGE_FILES));
      const culprit = own.findLast((path) => this.#sources.text(path)?.includes(subject)) ?? file;
      this.#fault(culprit, subject, `Tailwind: ${message}`);
      return "";
    }
  }

  #classNames(): string[] {
    const scanned = [...this.#sources.files.keys()].filter((path) => /\.(m?[jt]sx?|html|mdx?)$/.test(path));
    const contents = scanned.map((path) => ({
      content: this.#sources.text(path),
      extension: posix.extname(path).slice(1),
    }));
    return new Scanner({}).scanFiles(contents);
  }

  #fault(file: string, near: string, message: string): void {
    const text = this.#sources.text(file) ?? "";
    this.faults.push({ file, line: lineAt(text, text.indexOf(near)), message });
  }

  /** A stylesheet without comments, with its url()s pointing at where they are served. */
  #read(file: string): string {
    const text = this.#sources.text(file) ?? "";
    const broken = file.startsWith(PACKAGE_FILES) ? undefined : cssFault(file, text);
    if (broken) {
      this.faults.push(broken);
      return "";
    }
    return text
      .replace(COMMENT_OR_STRING, (token) => (token.startsWith("/*") ? "" : token))
      .replace(/@(plugin|config)\s*["'][^"']*["']\s*(;|\{[^}]*\})?/g, (rule, name: string) => {
        const message = `@${name} would run code in the build, so it is not available. Use @theme, @utility or plain CSS.`;
        this.#fault(file, rule, message);
        return "";
      })
      .replace(/@tailwind\s+base\s*;/, `@import "tailwindcss"; @config "${VERSION_3_THEME}";`)
      .replace(/@tailwind\s+components\s*;/, "")
      .replace(URL_TOKEN, (token, atImport: string | undefined, ...groups: (string | undefined)[]) => {
        const address = groups[0] ?? groups[1] ?? groups[2] ?? "";
        const target = address
          ? this.#sources.resolve(address.replaceAll("%20", " "), file, "style")
          : undefined;
        if (target === undefined || target.kind === "url") {
          return token;
        }
        if (atImport) {
          return `@import ${JSON.stringify(address)}`;
        }
        if (target.kind !== "file") {
          this.#fault(
            file,
            address,
            `url(${address}) names no file of the project. Add the file, or fix the path.`,
          );
          return "none";
        }
        return `url("${this.#useAsset(target.path)}${/#[\w-]*$/.exec(address)?.[0] ?? ""}")`;
      });
  }
}
