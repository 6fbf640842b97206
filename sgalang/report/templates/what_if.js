const FEWEST_DRAWS = 200;
const MOST_UNSEEN = 0.02;
const byId = (id) => document.getElementById(id);
const panel = JSON.parse(byId("sga-what-if").textContent);
const { exact, effective, groups } = panel.draws;
const rows = await unpack(panel.draws);
const storedWeights = rows.shift();
const [startingWeights] = reweighted(storedWeights, [], effective);
for (const query of panel.queries) query.values = rows.shift();
for (const decision of panel.decisions) decision.values = rows.splice(0, decision.options.length);
const supports = panel.supports.map((each, at) => ({
  ...each,
  support: null,
  ...groups[at],
  bands: rows.splice(0, 2 * groups[at].size),
  row: byId("supports").children[at],
}));

function figure(value, error) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "undefined" : `${value < 0 ? "minus " : ""}infinite`;
  const size = (number) => Math.floor(Math.log10(Math.abs(number)));
  const sampled = value && error > 1e-7 * Math.abs(value);
  const digits = sampled ? Math.max(size(value) - size(error) + 1, 1) : 4;
  return (value + 0).toLocaleString("en", { minimumSignificantDigits: sampled ? digits : 1, maximumSignificantDigits: digits });
}

function percent(chance) {
  if (chance < 0.005) return chance === 0 && exact ? "0%" : "under 1%";
  if (chance > 0.995) return chance > 1 - 1e-9 && exact ? "100%" : "over 99%";
  return `${Math.round(100 * chance)}%`;
}

function word(chance) {
  const near = Math.min(Math.round(chance * 1e6) / 1e6, 1);
  const fitting = Object.entries(panel.words).filter(([, [low, high]]) => low <= near && near <= high);
  return fitting.sort(([, a], [, b]) => a[1] - a[0] - (b[1] - b[0]))[0][0];
}

// Each answer is what to show, a remark, and the figure and its error in full.
function answer({ values, claim, mean: trusted, level, start }, weights) {
  const [own, spread] = meanAndError(values, weights);
  const error = exact ? 0 : spread;
  // The stored draws are fewer than the report's, so their miss is taken out while it still applies.
  const [stored, storedError] = meanAndError(values, startingWeights);
  const applies = start && storedError > 0 ? Math.min(error / storedError, 1) : 0;
  const shifted = own + (applies && applies * (start.mean - stored));
  const mean = claim ? Math.min(Math.max(shifted, 0), 1) : shifted;
  if (start && !supports.some(({ support }) => support !== null)) return [...start.words, start.mean, error];
  if (claim) {
    if (Number.isNaN(mean)) return ["no overall confidence"];
    const points = Math.round(200 * error);
    return [`${percent(mean)} (${word(mean)})`, points ? `give or take ${points} in 100` : "", mean, error];
  }
  const [low, median, high] = [(1 - level) / 2, 0.5, (1 + level) / 2].map((at) => quantile(values, weights, at));
  const rough = exact || !Number.isFinite(high - low) ? 0 : (high - low) / effectiveDraws(weights) ** 0.5;
  const interval = low < high ? `${Math.round(100 * level)}% interval ${figure(low, rough)} to ${figure(high, rough)}` : "";
  if (!trusted || !Number.isFinite(mean)) return [`median ${figure(median, rough)}`, interval, median, rough];
  const margin = error > 1e-7 * Math.abs(mean) ? ` ± ${figure(2 * error, 2 * error)}` : "";
  return [`mean ${figure(mean, 2 * error)}${margin}`, interval, mean, error];
}

function choice({ options, values, worst, reported }, weights) {
  const valued = values.map((own, at) => {
    const each = worth(own, weights, worst);
    return { label: options[at], each, mean: meanAndError(each, weights)[0] };
  });
  if (valued.some(({ mean }) => !Number.isFinite(mean))) return ["cannot be valued"];
  const [best, next] = valued.sort((a, b) => b.mean - a.mean);
  if (!next) return [best.label];
  const [lead, error] = meanAndError(best.each.map((value, at) => value - next.each[at]), weights);
  if (lead <= (exact ? 1e-6 * Math.abs(best.mean) : 2 * error)) return [`${best.label} or ${next.label}`, "too close to call"];
  return [best.label, `${best.label === reported ? "" : "a different choice: "}ahead by ${figure(lead, exact ? 0 : 2 * error)}`];
}

function statement(edit) {
  const against = +(1 / oddsRatio(edit)).toPrecision(6);
  const isPlain = edit.even || edit.support === 0 || edit.support === 1;
  return edit.around.join(isPlain ? edit.support : `1 / (1 + ${against} * (1 / (${edit.written}) - 1))`);
}

// It has all that the report's own view says, if there is one.
function viewOf(edits) {
  const isEdited = (line) => edits.some(({ key, population }) => key === line.key && population === line.population);
  const every = [...panel.kept.filter((line) => !isEdited(line)), ...edits.map((edit) => ({ ...edit, text: statement(edit) }))];
  const lines = panel.threshold ? ["threshold 1"] : [];
  for (const population of new Set(every.map((line) => line.population))) {
    const own = every.filter((line) => line.population === population).map((line) => line.text);
    const opening = every.find((line) => line.population === population).opening ?? `population ${population}`;
    lines.push(...(population ? [`${opening} {`, ...own.map((line) => `  ${line}`), "}"] : own));
  }
  return [`view ${panel.export} {`, ...lines.map((line) => `  ${line}`), "}"].join("\n");
}

function update() {
  for (const { row, support, stated } of supports) {
    row.classList.toggle("changed", support !== null);
    row.querySelector("input").value = 100 * (support ?? stated);
    row.querySelector("output").value = `${+(100 * (support ?? stated)).toFixed(1)}%`;
  }
  const edits = supports.filter(({ support }) => support !== null);
  const [weights, unseen] = reweighted(storedWeights, edits, effective);
  const left = weights ? effectiveDraws(weights) : 0;
  const enough = weights && (exact || (left >= FEWEST_DRAWS && unseen <= MOST_UNSEEN));
  [...panel.queries, ...panel.decisions].forEach((asked, at) => {
    const cell = byId("panel").querySelectorAll("[data-answer]")[at];
    const [text, remark, value, error] = enough ? (asked.options ? choice : answer)(asked, weights) : ["cannot say"];
    const span = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent });
    cell.replaceChildren(span("answer", text), span("quiet", remark ?? ""));
    Object.assign(cell.dataset, { value, error });
  });
  byId("too-few").hidden = enough || exact;
  byId("draws-left").textContent = exact
    ? weights ? "Every model is weighed: none is sampled." : "No model is left: the file rules these supports out."
    : enough && edits.length ? `These answers rest on about ${figure(left, left / 20)} effective draws; ± is two standard errors.` : "";
  byId("export").hidden = !edits.length;
  byId("view").textContent = viewOf(edits);
}

for (const each of supports) {
  const set = (support) => {
    each.support = support;
    update();
  };
  each.row.querySelector("input").oninput = ({ target }) => {
    const percent = Number(target.value);
    set(percent % 100 && percent === Math.round(100 * each.stated) ? null : percent / 100);
  };
  for (const button of each.row.querySelectorAll("button")) {
    button.onclick = () => set(button.value ? Number(button.value) : null);
  }
}
byId("copy").onclick = () => {
  getSelection().selectAllChildren(byId("view"));
  navigator.clipboard?.writeText(byId("view").textContent).catch(() => {}); // it stays selected
};
update();
byId("panel").hidden = false;
