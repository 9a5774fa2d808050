import type { Price } from "../api/models.ts";
import type { Usage } from "../api/runs.ts";
import type { Model } from "./model.ts";

/** In US dollars. `charged` is what the provider reported. It gives nothing for a model with no price. */
export type CostOf = (model: Model, usage: Usage, charged?: number) => number | undefined;

function atPrice({ input, output, cacheRead = input, cacheWrite = input }: Price, usage: Usage): number {
  const perMillion =
    usage.inputTokens * input +
    usage.outputTokens * output +
    usage.cacheReadTokens * cacheRead +
    usage.cacheWriteTokens * cacheWrite;
  return perMillion / 1e6;
}

/** The owner's price comes first, then the provider's own figure, then the list price. */
export async function loadPrices(): Promise<CostOf> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  return ({ provider, name, price, isOwnServer }, usage, charged) => {
    if (price) {
      return atPrice(price, usage);
    }
    const counts = {
      input_tokens: usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens,
      cache_read_tokens: usage.cacheReadTokens,
      cache_write_tokens: usage.cacheWriteTokens,
      output_tokens: usage.outputTokens,
    };
    return (
      charged ?? (isOwnServer ? undefined : calcPrice(counts, name, { providerId: provider })?.total_price)
    );
  };
}
