// The fields for what belongs to one model: its price, its caps and its context.
import type { ModelChoice, ModelOptions, ModelSettings } from "../../api/client.ts";
import { Field } from "../ui/form.tsx";

export type Fields = Record<string, string | undefined>;

const PRICES = {
  input: "Input",
  output: "Output",
  cacheRead: "Cache read",
  cacheWrite: "Cache write",
} as const;
const KINDS = { scaffold: "a new app", edit: "a change" } as const;

const entriesOf = <Key extends string>(labels: Record<Key, string>) =>
  Object.entries(labels) as [Key, string][];
const numberIn = (text: string | undefined) => (text === undefined ? undefined : Number(text));

/** An empty field goes back to its default. */
export function optionsIn(fields: Fields): Pick<ModelChoice, keyof ModelOptions> {
  const [input, output, cacheRead, cacheWrite] = Object.keys(PRICES).map((name) => numberIn(fields[name]));
  const hasPrice = input !== undefined && output !== undefined;
  if (!hasPrice && (input ?? output ?? cacheRead ?? cacheWrite) !== undefined) {
    throw new Error("Give the price of both input and output, or leave all prices empty.");
  }
  const [scaffold, edit] = Object.keys(KINDS).map((kind) => ({
    seconds: numberIn(fields[`${kind} seconds`]),
    turns: numberIn(fields[`${kind} turns`]),
  }));
  const hasCaps = [scaffold, edit].some((cap) => (cap?.seconds ?? cap?.turns) !== undefined);
  return {
    price: hasPrice ? { input, output, cacheRead, cacheWrite } : null,
    caps: hasCaps ? { scaffold, edit } : null,
    contextTokens: numberIn(fields.contextTokens) ?? null,
  };
}

type Props = {
  entered: ModelOptions | undefined;
  defaults: ModelSettings["defaults"];
  takesContext: boolean;
};

export function OptionFields({ entered, defaults, takesContext }: Props) {
  return (
    <>
      <fieldset className="model-options">
        <legend className="small muted">
          US dollars for a million tokens. Empty: the list price, if one is known
        </legend>
        {entriesOf(PRICES).map(([name, label]) => (
          <Field
            key={name}
            label={label}
            name={name}
            type="number"
            min={0}
            step="any"
            defaultValue={entered?.price?.[name]}
          />
        ))}
      </fieldset>
      <fieldset className="model-options">
        <legend className="small muted">How long it may work. Checks and installs don't count</legend>
        {entriesOf(KINDS).flatMap(([kind, words]) =>
          entriesOf({ seconds: "Seconds", turns: "Turns" }).map(([unit, label]) => (
            <Field
              key={kind + unit}
              label={`${label} for ${words}`}
              name={`${kind} ${unit}`}
              type="number"
              min={1}
              placeholder={String(defaults.caps[kind]?.[unit])}
              defaultValue={entered?.caps?.[kind]?.[unit]}
            />
          )),
        )}
      </fieldset>
      {takesContext && (
        <Field
          label="Context, in tokens"
          name="contextTokens"
          type="number"
          placeholder={String(defaults.contextTokens)}
          defaultValue={entered?.contextTokens}
        />
      )}
    </>
  );
}
