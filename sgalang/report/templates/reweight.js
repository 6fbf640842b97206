// Answers from the stored draws under other supports. exhibits/draws.py says what the rows hold.

async function unpack({ packed, count }) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const all = new Float32Array(await new Response(stream).arrayBuffer());
  return Array.from({ length: all.length / count }, (_, at) => all.subarray(at * count, (at + 1) * count));
}

// What multiplies the odds of a support, for its mean to go from `stated` to `support`.
function oddsRatio({ support, stated, spread }) {
  if (support === 0 || support === 1) return support && Infinity;
  const odds = (chance) => chance / (1 - chance);
  const meanAt = (ratio) => spread.reduce((sum, [s, chance]) => sum + (chance * ratio * s) / (1 + (ratio - 1) * s), 0);
  const wanted = (odds(meanAt(1)) * odds(support)) / odds(stated);
  let [low, high] = [-40, 40];
  while (high - low > 1e-9) {
    const middle = (low + high) / 2;
    if (meanAt(Math.exp(middle)) < wanted / (1 + wanted)) low = middle;
    else high = middle;
  }
  return Math.exp(low);
}

// How many times as likely a level between these two supports becomes.
function gain(ratio, failed, held) {
  if (ratio === 0) return held === 1 && failed < 1 ? 1 / (1 - failed) : 0;
  if (ratio === Infinity) return failed === 0 && held > 0 ? 1 / held : 0;
  return ratio / (1 + (ratio - 1) * failed) / (1 + (ratio - 1) * held);
}

// `edits` has, for each changed declaration, its new support and two rows for each of its draws.
// Gives the new weights, if any are left, and how much one world that was never drawn could weigh.
function reweighted(stored, edits, effective) {
  const weights = Float64Array.from(stored);
  const gains = edits.map((edit) => {
    const { bands, size, rarity: [all, none] } = edit;
    const ratio = oddsRatio(edit);
    for (let draw = 0; draw < size; draw++) {
      bands[2 * draw].forEach((failed, at) => (weights[at] *= gain(ratio, failed, bands[2 * draw + 1][at])));
    }
    return Math.max(gain(ratio, 0, all ** (-1 / size)), gain(ratio, 1 - none ** (-1 / size), 1)) ** size;
  });
  const [before, total] = [stored, weights].map((each) => each.reduce((sum, weight) => sum + weight, 0));
  const unseen = gains.reduce((product, gain) => product * gain, before / effective / total);
  return [total > 0 ? weights.map((weight) => weight / total) : null, unseen];
}

function effectiveDraws(weights) {
  return 1 / weights.reduce((sum, weight) => sum + weight * weight, 0);
}

function meanAndError(values, weights) {
  const sumOf = (term) => weights.reduce((sum, w, at) => (w ? sum + term(w, values[at]) : sum), 0);
  const mean = sumOf((weight, value) => weight * value);
  return [mean, Math.sqrt(sumOf((weight, value) => (weight * (value - mean)) ** 2))];
}

const orders = new Map();
function ascending(values) {
  if (!orders.has(values)) {
    const defined = [...values.keys()].filter((at) => !Number.isNaN(values[at]));
    orders.set(values, defined.sort((a, b) => values[a] - values[b] || 0));
  }
  return orders.get(values);
}

function quantile(values, weights, level) {
  const order = ascending(values);
  let left = level * order.reduce((sum, at) => sum + weights[at], 0) * (1 - 1e-6);
  return values[order.find((at) => weights[at] && (left -= weights[at]) <= 0)] ?? NaN;
}

// An option's mean, or the mean of its `worst` part, as one value for each draw.
function worth(values, weights, worst) {
  if (!worst) return values;
  const cut = quantile(values, weights, worst);
  return values.map((value) => cut + Math.min(value - cut, 0) / worst);
}
