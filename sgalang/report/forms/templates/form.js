const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const steps = all("section");
const tables = all("section.table");
const expert = byId("expert");
let step = 0;

const box = (answer) => answer.querySelector("[type=text]");
const certainty = (table) => table.querySelector("[type=radio]:checked")?.value;
const skipped = (table) => table.querySelector(".skip")?.checked ?? false;

// Null where nothing is typed, and NaN where it is not a percentage.
function percent(answer) {
  const typed = box(answer).value.replace(",", ".").replace("%", "").trim();
  if (typed === "") return null;
  return /^(\d+\.?\d*|\.\d+)$/.test(typed) && Number(typed) <= 100 ? Number(typed) : NaN;
}

const NO_EXCEPTION = "This allows not one exception. If there could be a few, say 1 or 99.";

function judge(situation) {
  const values = all(".answer", situation).map(percent);
  if (values.some(Number.isNaN)) return { wrong: true, note: "Type a number from 0 to 100." };
  const filled = !values.includes(null);
  const total = Number(values.reduce((sum, value) => sum + value, 0).toFixed(6));
  if (values.length === 1) {
    // Someone who types 0.7 may well mean 70%.
    const note = total > 0 && total < 1 ? `That is less than 1 case in 100. For ${total} of the cases, type ${Number((100 * total).toFixed(4))}.` : "";
    const certain = filled && (total === 0 || total === 100);
    return { done: filled, wrong: note !== "", note: certain ? NO_EXCEPTION : note };
  }
  const done = filled && Math.abs(total - 100) <= settings.rounding;
  const note = `These add up to ${total}%${done ? "." : "; they should add up to 100%."}`;
  return { done, wrong: filled && !done, note };
}

function standing(table) {
  if (skipped(table)) return { text: "skipped" };
  const open = all(".situation", table).filter((situation) => !judge(situation).done).length;
  if (!open && certainty(table)) return { text: "done", done: true };
  if (all(".answer", table).every((answer) => percent(answer) === null)) return { text: "not started" };
  const text = open ? `${open} situation${open > 1 ? "s" : ""} to finish` : "say how sure you are";
  return { text, unfinished: true };
}

function say(element, text, warning = false) {
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("warning", warning);
}

function draw() {
  for (const answer of all(".answer", steps[step])) {
    const value = percent(answer);
    const slider = answer.querySelector("[type=range]");
    const unset = !Number.isFinite(value);
    slider.value = unset ? 50 : value;
    slider.classList.toggle("unset", unset);
    slider.setAttribute("aria-valuetext", unset ? "not answered" : `${value}%`);
    box(answer).setAttribute("aria-invalid", Number.isNaN(value));
  }
  for (const situation of all(".situation", steps[step])) {
    const { note, wrong = false } = judge(situation);
    say(situation.querySelector(".note"), note, wrong);
  }
  for (const fieldset of all("fieldset", steps[step])) fieldset.disabled = skipped(steps[step]);
  const standings = tables.map(standing);
  all("#overview span").forEach((span, i) => say(span, standings[i].text, !!standings[i].unfinished));
  const settled = tables.filter((table, i) => standings[i].done || skipped(table)).length;
  Object.assign(document.querySelector("progress"), { max: tables.length, value: settled });
  say(byId("progress"), `${settled} of ${tables.length} finished`);
}

function show(next) {
  step = next;
  steps.forEach((section, i) => (section.hidden = i !== step));
  byId("back").disabled = step === 0;
  byId("next").disabled = byId("review").disabled = step === steps.length - 1;
  say(byId("outcome"), "");
  draw();
  steps[step].querySelector("h2").focus();
  scrollTo(0, 0);
}

// Fields are kept by their meaning, not their place, so progress survives a revised form.
const fields = new Map([["expert", expert]]);
for (const table of tables) {
  const { node } = table.dataset;
  for (const tick of all("[type=radio], .skip", table)) fields.set(`${node}|${tick.value}`, tick);
  for (const answer of all(".answer", table)) fields.set(rowOf(answer).join("|"), box(answer));
}
const property = (field) => (field.type === "text" ? "value" : "checked");

function rowOf(answer) {
  const { node } = answer.closest("section").dataset;
  return [node, answer.closest(".situation").dataset.given, answer.dataset.level];
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("no-storage").hidden = false;
  }
}

function remember() {
  const values = Object.fromEntries([...fields].map(([key, field]) => [key, field[property(field)]]));
  withStorage((storage) => storage.setItem(settings.storageKey, JSON.stringify({ step, values })));
}

function recall() {
  withStorage((storage) => {
    const kept = JSON.parse(storage.getItem(settings.storageKey)) ?? { step: 0, values: {} };
    for (const [key, field] of fields) field[property(field)] = kept.values[key] ?? "";
    step = Math.min(kept.step, steps.length - 1);
  });
  show(step);
}

function csvCell(text) {
  const inert = settings.formulaSigns.includes(text[0]) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

function obstacle(name) {
  if (!name) return "Write your name on the first page, then save.";
  const standings = tables.map(standing);
  if (standings.some((table) => table.unfinished)) return "Finish or skip the tables marked above, then save.";
  return standings.some((table) => table.done) ? "" : "Fill in at least one table, then save.";
}

function save() {
  const name = expert.value.trim();
  if (obstacle(name)) return say(byId("outcome"), obstacle(name), true);
  const done = tables.filter((table) => standing(table).done);
  const rows = done.flatMap((table) =>
    all(".answer", table).map((answer) => [name, ...rowOf(answer), `${percent(answer)}%`, certainty(table)]),
  );
  const lines = [settings.headers, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = `${settings.filePrefix}-${name.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").toLowerCase()}.csv`;
  link.click();
  say(byId("outcome"), `Thank you. ${link.download} is in your downloads, with ${done.length} of ${tables.length} tables. Please send it to the person who asked you.`);
}

function changed({ target }) {
  if (target.type === "range") box(target.closest(".answer")).value = target.value;
  draw();
  remember();
}

function go(next) {
  show(next);
  remember();
}

document.addEventListener("input", changed);
// A click on an unanswered slider's middle moves nothing, but is an answer of 50%.
document.addEventListener("click", (event) => event.target.matches(".unset") && changed(event));
// Another tab with this form must not overwrite what was entered here with older answers.
addEventListener("storage", ({ key }) => key === settings.storageKey && recall());
byId("back").onclick = () => go(step - 1);
byId("next").onclick = () => go(step + 1);
byId("review").onclick = () => go(steps.length - 1);
all("#overview button").forEach((button, i) => (button.onclick = () => go(steps.indexOf(tables[i]))));
byId("save").onclick = save;
byId("clear").onclick = () => {
  if (!confirm("Clear your name and all your answers from this browser?")) return;
  for (const field of all("input")) field[property(field)] = "";
  go(0);
};
recall();
