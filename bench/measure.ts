export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** The median of what `measure` gives, after one round that isn't counted. */
export async function medianOf(rounds, measure) {
  const results = [];
  for (let round = 0; round <= rounds; round += 1) {
    results.push(await measure());
  }
  return results.slice(1).sort((a, b) => a - b)[Math.floor(rounds / 2)];
}

export const ms = (milliseconds) => `${Math.round(milliseconds)} ms`;

export function report(what, figure, target = "", isMet = true) {
  console.log(
    `  ${what.padEnd(58)} ${figure}${target && `  (target ${target}: ${isMet ? "met" : "MISSED"})`}`,
  );
}
