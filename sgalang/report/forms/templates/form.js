const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const steps = all("section");
const tables = all("section.table");
const expert = byId("expert");
let step = 0;
let person = ""; // who is answering
let earlier = []; // for each table, the question that they once answered in its place

const box = (answer) => answer.querySelector("[type=text]");
const certainty = (table) => table.querySelector("[type=radio]:checked")?.value;
const skipped = (table) => table.querySelector(".skip")?.checked ?? false;

// Null where nothing is typed, and NaN where it is not a percentage.
function percent(answer) {
  const typed = box(answer).value.replace(",", ".").replace("%", "").trim();
  if (typed === "") return null;
  return /^(\d+\.?\d*|\.\d+)$/.test(typed) && Number(typed) <= 100 ? Number(typed) : NaN;
}

const NO_EXCEPTION = "An answer of 0 or 100 allows not one exception. If there could be a few, say 1 or 99.";

function judge(situation) {
  const answers = all(".answer", situation);
  const values = answers.map(percent);
  if (values.some(Number.isNaN)) return { wrong: true, note: "Type a number from 0 to 100." };
  const filled = !values.includes(null);
  const total = Number(values.reduce((sum, value) => sum + value, 0).toFixed(6));
  const certain = filled && (values.includes(0) || values.includes(100));
  if (values.length > 1) {
    const done = filled && Math.abs(total - 100) <= settings.rounding;
    const sum = `These add up to ${total}%${done ? "." : "; they should add up to 100%."}`;
    return { done, wrong: filled && !done, note: done && certain ? `${sum} ${NO_EXCEPTION}` : sum };
  }
  // Someone who types 0.7 may well mean 70%.
  if (total > 0 && total < 1 && !box(answers[0]).value.includes("%")) {
    const share = Number((100 * total).toFixed(4));
    return { wrong: true, tiny: true, note: `That is less than 1 case in 100. For ${total} of the cases, type ${share}.` };
  }
  return { done: filled, note: certain ? NO_EXCEPTION : "" };
}

function standing(table) {
  if (skipped(table)) return { text: "skipped" };
  const open = all(".situation", table).filter((situation) => !judge(situation).done).length;
  if (!open && certainty(table)) return { text: "done", done: true };
  const empty = all(".answer", table).every((answer) => percent(answer) === null);
  if (empty) return { text: earlier[tables.indexOf(table)] ? "changed: please answer again" : "not started" };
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
    const { note, wrong = false, tiny = false } = judge(situation);
    situation.querySelector(".tiny").hidden = !tiny;
    say(situation.querySelector(".note"), note, wrong);
  }
  for (const fieldset of all("fieldset", steps[step])) fieldset.disabled = skipped(steps[step]);
  const standings = tables.map(standing);
  tables.forEach((table, i) => {
    const notice = `This question has changed since you answered it. It was about ${earlier[i]}.`;
    say(table.querySelector(".changed"), earlier[i] && !standings[i].done ? notice : "", true);
  });
  byId("answering").hidden = !person;
  say(byId("person"), person);
  all("#overview span").forEach((span, i) => say(span, standings[i].text, !!standings[i].unfinished));
  const settled = tables.filter((table, i) => standings[i].done || skipped(table)).length;
  Object.assign(document.querySelector("progress"), { max: tables.length, value: settled });
  say(byId("progress"), `${settled} of ${tables.length} finished`);
}

function show(next) {
  step = person ? next : 0;
  steps.forEach((section, i) => (section.hidden = i !== step));
  byId("back").disabled = step === 0;
  byId("next").disabled = byId("review").disabled = step === steps.length - 1;
  for (const id of ["outcome", "name-needed"]) say(byId(id), "");
  if (step === 0) listPeople();
  draw();
  steps[step].querySelector("h2").focus();
  scrollTo(0, 0);
}

function listPeople() {
  const latest = records().filter((record) => record.time === recordOf(record.name).time);
  const names = new Set(latest.filter((record) => record.tables.some(isBegun)).map((record) => record.name));
  const buttons = [...names].map((name) => {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: `Go on as ${name}` });
    button.onclick = () => {
      expert.value = name;
      go(steps.length - 1);
    };
    return button;
  });
  byId("people").replaceChildren(...buttons);
}

function remember() {
  if (!person) return;
  const kept = settings.tables.map(({ node, subject, rows }, i) => {
    const typed = all(".answer", tables[i]).map((answer) => box(answer).value);
    const own = rows.map(({ given, level, facts, outcome }, at) => ({ given, level, facts, outcome, typed: typed[at] }));
    return { node, subject, rows: own, certainty: certainty(tables[i]), skipped: skipped(tables[i]), was: earlier[i] };
  });
  store(person, kept);
}

// Fills the form with this person's answers, and with nobody else's.
function become(name) {
  const record = name ? recordOf(name) : undefined;
  const found = settings.tables.map((table) => recalled(record, table));
  [person, expert.value, earlier] = [name, name, found.map((each) => each.was)];
  [byId("practice"), ...tables].forEach((table, i) => {
    const own = found[i - 1] ?? { typed: [] };
    all(".answer", table).forEach((answer, at) => (box(answer).value = own.typed[at] ?? ""));
    for (const radio of all("[type=radio]", table)) radio.checked = radio.value === own.certainty;
    for (const skip of all(".skip", table)) skip.checked = !!own.skipped;
  });
  const kept = found.filter((each) => each.rows && isBegun(each)).length;
  const changes = settings.tables.filter((table, i) => earlier[i]).map((table) => `“${table.subject}”`);
  const notice = `You began an earlier version of this form, “${record?.title ?? record?.file}”. Tables kept: ${kept}.`;
  const again = changes.length ? ` These have changed, so please answer them again: ${changes.join(", ")}.` : "";
  say(byId("revised"), record && record.form !== settings.form && (kept || again) ? notice + again : "");
}

function csvCell(text) {
  const inert = settings.formulaSigns.includes(text[0]) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

function obstacle() {
  const standings = tables.map(standing);
  if (standings.some((table) => table.unfinished)) return "Finish or skip the tables marked above, then save.";
  return standings.some((table) => table.done) ? "" : "Fill in at least one table, then save.";
}

function save() {
  if (obstacle()) return say(byId("outcome"), obstacle(), true);
  const done = tables.filter((table) => standing(table).done);
  const rows = done.flatMap((table) =>
    all(".answer", table).map((answer, at) => {
      const { node, rows } = settings.tables[tables.indexOf(table)];
      const { given, level, question } = rows[at];
      return [person, node, given, level, `${percent(answer)}%`, certainty(table), question, settings.population, settings.setting];
    }),
  );
  const lines = [settings.headers, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = `${settings.filePrefix}-${person.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").toLowerCase()}.csv`;
  link.click();
  say(byId("outcome"), `Thank you. ${link.download} is in your downloads, with ${done.length} of ${tables.length} tables. Please send it to the person who asked you.`);
}

// A slider moves as soon as it is touched, before anyone knows whether the finger is scrolling.
let touch = null;

function touched(event) {
  const { target, type } = event;
  const [{ clientX: x, clientY: y }] = event.changedTouches;
  if (type === "touchstart") {
    // A touch that cannot be cancelled only stops a page that is still moving.
    touch = target.type === "range" ? { x, y, way: event.cancelable ? "" : "scroll" } : null;
  } else if (touch && type === "touchmove") {
    const [across, down] = [Math.abs(x - touch.x), Math.abs(y - touch.y)];
    if (!touch.way && Math.hypot(across, down) > 8) touch.way = across > down ? "slide" : "scroll";
    if (touch.way === "scroll") draw();
  } else if (touch) {
    const scrolled = touch.way === "scroll" || type === "touchcancel";
    touch = null;
    if (scrolled) draw();
    else changed(event);
  }
}

function changed({ target }) {
  if (target === expert) return;
  if (target.type === "range") {
    if (touch && touch.way !== "slide") return;
    box(target.closest(".answer")).value = target.value;
  }
  draw();
  remember();
}

let turned = -Infinity; // when the page last changed

function go(next) {
  const name = expert.value.trim();
  if (next > 0 && !name) {
    say(byId("name-needed"), "Please write your name first.", true);
    return expert.focus();
  }
  if (name !== person) become(name);
  history.pushState({ step: next }, "");
  turned = performance.now();
  show(next);
}

function leave() {
  become("");
  go(0);
}

// The second half of a double click would land on the next page.
function ignoreEcho(event) {
  if (event.detail < 2 || performance.now() - turned > 700) return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ["mousedown", "click"]) document.addEventListener(type, ignoreEcho, true);
for (const type of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
  document.addEventListener(type, touched, { capture: true, passive: type !== "touchstart" });
}
document.addEventListener("input", changed);
// A click on an unanswered slider's middle moves nothing, but is an answer of 50%.
document.addEventListener("click", (event) => event.target.matches(".unset") && changed(event));
for (const button of all(".tiny")) {
  button.onclick = () => {
    const target = box(button.closest(".situation"));
    target.value += "%";
    changed({ target });
  };
}
// Another tab with this form must not overwrite what was entered here with older answers.
addEventListener("storage", ({ key }) => {
  if (!person || key !== keyOf(person)) return;
  become(person);
  draw();
});
addEventListener("popstate", ({ state }) => {
  if (expert.value.trim() !== person) become("");
  show(state?.step ?? 0);
});
expert.onkeydown = ({ key }) => key === "Enter" && go(1);
byId("back").onclick = () => go(step - 1);
byId("next").onclick = () => go(step + 1);
byId("review").onclick = () => go(steps.length - 1);
all("#overview button").forEach((button, i) => (button.onclick = () => go(steps.indexOf(tables[i]))));
byId("save").onclick = save;
byId("not-me").onclick = byId("next-person").onclick = leave;
byId("clear").onclick = () => {
  if (!confirm(`Delete the answers of ${person} to this form? Other people's are kept.`)) return;
  store(person, settings.tables.map(({ node, subject }) => ({ node, subject, rows: [] })));
  leave();
};
become("");
show(0);
