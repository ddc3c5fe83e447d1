// The table of labels, from the data that labels.py prepares. Only one page of it is ever drawn,
// and names and texts enter only as text nodes. The filters are kept in the page's address.

const PAGE_LENGTH = 20;
const MOST_NAMES = 8;
const SAMPLE_KINDS = ["Found", "Missed", "Wrongly suggested"];
const CSV_COLUMNS = [
  "label", "name", "code", "group", "train", "test", "suggested", "hits",
  "precision", "precision_low", "precision_high", "recall", "recall_low", "recall_high",
];
const CSV_HEADINGS = { name: "text", code: "name", train: "train_rows", test: "test_rows" };

const part = (name) => document.getElementById(`label-${name}`);
const tables = JSON.parse(part("data").textContent);
const fields = part("filters").elements;
const headings = [...part("table").tHead.rows[0].cells];
const collator = new Intl.Collator("en", { numeric: true });
const counted = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;

// The chosen data set and ranking; its labels in order; those that pass the filters; and the place
// of the first one that is shown.
let table, ranking, sorted, found, start;

/** A text as a search sees it: without case, accents, or the shapes of quotes and dashes. */
function plain(text) {
  const unaccented = text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  return unaccented.replace(/[‘’ʼ]/g, "'").replace(/[“”„]/g, '"').replace(/[‐-―]/g, "-").trim();
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Choosing, sorting and filtering.

function chooseDataSet() {
  table = tables[fields.data.selectedIndex];
  table.nameOf ??= new Map(table.ids.map((id, at) => [String(id), table.names[at] || String(id)]));
  table.searched ??= table.ids.map((id, at) => [table.names[at] || String(id), table.codes[at]].map(plain));
  fields.ranking.replaceChildren(...table.views.map((each) => new Option(each.title)));
  const more = table.leftOut ? `, and ${table.leftOut} more rankings that did not fit here` : "";
  part("note").textContent = `The file labels.csv has all these results${more}.`;
}

function labelAt(at) {
  const label = table.ids[at];
  const train = table.train[at];
  return {
    at,
    label,
    train,
    name: table.nameOf.get(String(label)),
    code: table.codes[at],
    group: table.tail[at] ? "tail" : train ? "head" : "unseen",
    test: table.test[at],
    ...ranking.outcomes[ranking.places[at]],
  };
}

/** A share sorts by the end of its interval that claims least: the low end for the best first,
 * and the high end for the worst first. An undefined share comes last either way. */
function comparison(key, descending) {
  const sign = descending ? -1 : 1;
  if (key === "name") return (a, b) => sign * collator.compare(a.name, b.name);
  if (key === "precision" || key === "recall") key += descending ? "_low" : "_high";
  return (a, b) => (a[key] === null) - (b[key] === null) || sign * (a[key] - b[key]) || b.test - a.test;
}

function sort() {
  const descending = fields.sort.value.startsWith("-");
  const key = fields.sort.value.replace("-", "");
  ranking = table.views[fields.ranking.selectedIndex];
  sorted = [...table.ids.keys()].filter((at) => ranking.places[at] >= 0).map(labelAt);
  sorted.sort(comparison(key, descending));
  for (const heading of headings) {
    heading.ariaSort = heading.dataset.key !== key ? null : descending ? "descending" : "ascending";
  }
}

function filter() {
  const query = plain(fields.search.value);
  const words = query.split(/\s+/);
  const [minTest, minTrain] = [fields.minTest, fields.minTrain].map((field) => Number(field.value));
  const maxTrain = Number(fields.maxTrain.value || Infinity);
  const group = fields.show.value;
  found = sorted.filter(
    (each) =>
      (!group || each.group === group) &&
      each.test >= minTest &&
      each.train >= minTrain &&
      each.train <= maxTrain &&
      words.every((word) => table.searched[each.at].some((text) => text.includes(word))),
  );
  const isExact = (each) => table.searched[each.at].includes(query);
  if (query) found.sort((a, b) => isExact(b) - isExact(a));
  part("download").textContent = `Download this list as CSV (${counted(found.length)})`;
  draw(0);
}

function remember() {
  const chosen = [...new FormData(part("filters"))].filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(chosen)}#labels`);
}

function restore(names) {
  const saved = new URLSearchParams(location.search);
  for (const name of names.filter((each) => saved.has(each))) {
    fields[name].value = saved.get(name);
    if (fields[name].selectedIndex < 0) fields[name].selectedIndex = 0;
  }
}

// Drawing.

function draw(from) {
  start = from;
  const end = Math.min(start + PAGE_LENGTH, found.length);
  part("table").tBodies[0].replaceChildren(...found.slice(start, end).map(line));
  part("count").textContent = found.length
    ? `${counted(start + 1)} to ${counted(end)} of ${counted(found.length)}`
    : "No label matches.";
  // A button that was really disabled would lose the focus.
  part("previous").ariaDisabled = start === 0;
  part("next").ariaDisabled = end === found.length;
}

function turnPage(step) {
  const from = start + step * PAGE_LENGTH;
  if (from < 0 || from >= found.length) return;
  draw(from);
  part("table").scrollIntoView();
}

function line(label) {
  const opener = element("button", "", label.name);
  const group = { tail: "rare", unseen: "no training row" }[label.group];
  const name = element("th", "", opener, element("small", "", [label.code, group].filter(Boolean).join(" · ")));
  name.scope = "row";
  const row = element("tr", "", name, ...headings.slice(1).map((heading) => numberCell(label, heading)));
  opener.ariaExpanded = false;
  opener.addEventListener("click", () => {
    const opens = opener.ariaExpanded === "false";
    opener.ariaExpanded = opens;
    if (opens) row.after(samples(label));
    else row.nextElementSibling.remove();
  });
  return row;
}

function numberCell(label, heading) {
  const { key } = heading.dataset;
  const [value, low, high] = [key, `${key}_low`, `${key}_high`].map((each) => label[each]);
  const cell = element("td", "number", value === null ? "–" : low === undefined ? counted(value) : value.toFixed(1));
  if (typeof low === "number") cell.append(element("small", "", `${low.toFixed(1)} to ${high.toFixed(1)}`));
  cell.dataset.heading = heading.textContent; // A phone shows it above the number.
  return cell;
}

function samples(label) {
  const numbers = ranking.samples[label.at].split("|");
  const lists = SAMPLE_KINDS.map((kind, place) => {
    const rows = numbers[place] ? numbers[place].split(" ") : [];
    const shown = rows.map((row) => sample(label, row, kind === "Missed"));
    return element("div", "", element("b", "", kind), ...(rows.length ? shown : [element("p", "", "None.")]));
  });
  const cell = element("td", "", element("div", "samples", ...lists));
  cell.colSpan = headings.length;
  return element("tr", "opened", cell);
}

function sample(label, row, isMiss) {
  const [id, text, trueLabels] = table.rows[row];
  const lines = [`${id ? `Id ${id}` : `Test row ${row}`}. True labels: ${names(trueLabels, label)}`];
  if (isMiss && row in ranking.instead) lines.push(`Suggested instead: ${names(ranking.instead[row], label)}`);
  return element("p", "", text, ...lines.map((each) => element("small", "", each)));
}

/** The names of some label ids. The opened label comes first, so that it is never cut off. */
function names(ids, opened) {
  const isOpened = (id) => id === String(opened.label);
  const all = ids.split(" ").filter(Boolean).sort((a, b) => isOpened(b) - isOpened(a));
  const shown = all.slice(0, MOST_NAMES).map((id) => table.nameOf.get(id) ?? id);
  if (all.length > MOST_NAMES) shown.push(`and ${all.length - MOST_NAMES} more`);
  return shown.join("; ") || "none";
}

// Downloading.

/** As `guarded` in text.py: an apostrophe keeps a spreadsheet from running a text as a formula. */
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(/[\x00-\x1f\x7f\x85\u2028\u2029]+/g, " ");
  return `"${/^'*\s*[=+\-@]/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function download() {
  const header = ["dataset", "ranking", ...CSV_COLUMNS.map((key) => CSV_HEADINGS[key] ?? key)];
  const lines = found.map((each) => [table.title, ranking.title, ...CSV_COLUMNS.map((key) => each[key])]);
  const text = [header, ...lines].map((each) => `${each.map(csvField).join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "chosen-labels.csv" }).click();
}

// Starting.

for (const heading of headings) {
  heading.addEventListener("click", () => {
    const { key } = heading.dataset;
    const [first, second] = key === "name" ? [key, `-${key}`] : [`-${key}`, key];
    fields.sort.value = fields.sort.value === first ? second : first;
    fields.sort.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
part("filters").addEventListener("input", ({ target }) => {
  if (target === fields.data) chooseDataSet();
  if ([fields.data, fields.ranking, fields.sort].includes(target)) sort();
  filter();
  remember();
});
part("previous").addEventListener("click", () => turnPage(-1));
part("next").addEventListener("click", () => turnPage(1));
part("download").addEventListener("click", download);

fields.data.replaceChildren(...tables.map((each) => new Option(each.title)));
restore(["data"]);
chooseDataSet();
restore([...fields].map((field) => field.name));
sort();
filter();
part("browser").hidden = false;
if (location.hash === "#labels") part("browser").closest("details").open = true;
