// What the browser keeps: one record for each person and each version of a form, so that nobody's
// work is written over. A record has the wording of every question that it answers.
const PREFIX = "sga-answers/";
const unstored = new Map();
const personOf = (name) => name.trim().normalize("NFC").toLowerCase().replace(/\s+/g, " ");
const keyOf = (name) => `${PREFIX}${settings.form}/${personOf(name)}`;
const relabelled = new Map(settings.relabelled);
const today = (label) => relabelled.get(label) ?? label;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    document.getElementById("no-storage").hidden = false;
  }
}

function store(name, tables) {
  const { form, title, file, population, setting } = settings;
  const record = { name, form, title, file, population, setting, tables, time: Date.now() };
  unstored.set(keyOf(name), record);
  withStorage((storage) => {
    storage.setItem(keyOf(name), JSON.stringify(record));
    unstored.delete(keyOf(name));
  });
}

// Another version of this form: the same setting, file or title, and mostly the same nodes.
function isRelated(record) {
  const named = record.file === settings.file || (record.title && record.title === settings.title);
  const shared = record.tables.filter((old) => settings.tables.some((table) => table.node === old.node));
  const most = 2 * shared.length >= Math.min(record.tables.length, settings.tables.length);
  return named && most && today(record.setting) === settings.setting;
}

// This form's records first, and then the latest.
function records() {
  const kept = withStorage((storage) =>
    Object.keys(storage).filter((key) => key.startsWith(PREFIX)).map((key) => JSON.parse(storage.getItem(key))),
  );
  const isOwn = (record) => record.form === settings.form;
  return [...unstored.values(), ...(kept ?? [])].filter(isRelated).sort((a, b) => isOwn(b) - isOwn(a) || b.time - a.time);
}

const recordOf = (name) => records().find((record) => personOf(record.name) === personOf(name));
const isBegun = (table) => table.skipped || table.certainty || table.rows.some((row) => row.typed);

function meaning(table, row) {
  const facts = row.facts.map(([subject, value]) => JSON.stringify([today(subject), value])).sort();
  return JSON.stringify([today(table.subject), row.outcome, facts]);
}

// What a record has for one table: its answers if the question is the same, else what it was.
function recalled(record, table) {
  const whole = (each) => each.rows.map((row) => meaning(each, row)).sort().join();
  const namesake = record?.tables.find((old) => old.node === table.node);
  const renamed = (old) => !settings.tables.some((each) => each.node === old.node);
  const same = [namesake, ...(record?.tables.filter(renamed) ?? [])].find((old) => old && whole(old) === whole(table));
  if (same) {
    const typed = new Map(same.rows.map((row) => [meaning(same, row), row.typed]));
    // Parents with one label give rows that read alike, and only their names tell them apart.
    const byName = (row) => same.rows.find((old) => old.given === row.given && old.level === row.level)?.typed;
    const find = (row) => (typed.size < same.rows.length ? byName(row) : typed.get(meaning(table, row)));
    return { ...same, typed: table.rows.map(find) };
  }
  if (!namesake || !isBegun(namesake)) return { typed: [] };
  const parents = namesake.rows[0].facts.map(([subject]) => `“${subject}”`).join(" and ");
  return { typed: [], was: `“${namesake.subject}”${parents ? `, given ${parents}` : ""}` };
}
