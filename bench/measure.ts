export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** The median of what `measure` gives, after one round that isn't counted. */
export async function medianOf(rounds, measure) {
  const results = [];
  for (let round = 0; round <= rounds; round += 1) {
    results.push(await measure());
  }
  return median(results.slice(1));
}

export const ms = (milliseconds) => `${Math.round(milliseconds)} ms`;

export function report(what, figure, target = "", isMet = true) {
  console.log(
    `  ${what.padEnd(58)} ${figure}${target && `  (target ${target}: ${isMet ? "met" : "MISSED"})`}`,
  );
}

export const fine = (milliseconds) => `${milliseconds.toFixed(1)} ms`;

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

/** Reports `figure` with its ratio, against a most that it may be. */
export function reportRatio(what, figure, ratio, most) {
  report(what, `${figure}, ${ratio.toFixed(2)}×`, `${most}×`, ratio <= most);
}
