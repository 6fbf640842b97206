// Answers from the stored draws under other supports. exhibits/draws.py says what the rows hold.

async function unpack({ packed, count }) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const all = new Float32Array(await new Response(stream).arrayBuffer());
  return Array.from({ length: all.length / count }, (_, at) => all.subarray(at * count, (at + 1) * count));
}

// How much of the stated support, or of its complement, is kept; and which way it moves.
function move({ support, stated }) {
  return support < stated ? [support / stated, -1] : [(1 - support) / (1 - stated), 1];
}

// `edits` has, for each changed declaration, its new support and a row for each of its draws.
// Gives the new weights, if any are left, and how much one world that was never drawn could weigh.
function reweighted(stored, edits, effective) {
  const weights = Float64Array.from(stored);
  for (const edit of edits) {
    const [kept, way] = move(edit);
    for (const row of edit.rarities) {
      row.forEach((rarity, at) => (weights[at] *= kept + (1 - kept) * Math.max(way * rarity, 0)));
    }
  }
  const [before, total] = [stored, weights].map((each) => each.reduce((sum, weight) => sum + weight, 0));
  const gains = edits.map((edit) => {
    const [kept, way] = move(edit);
    return (kept + (1 - kept) * edit.rarity[way > 0 ? 0 : 1] ** (1 / edit.size)) ** edit.size;
  });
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
