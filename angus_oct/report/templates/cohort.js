// Filters and sorts all scans in memory, and draws only one page of them.

const PAGE_LENGTH = { scans: 50, eyes: 15 };
const UNIT_ORDER = ["µm", "nL", "mm²", "pixels"];
const EYE_NAMES = { R: "Right eye", L: "Left eye" };

const { figures, scans } = JSON.parse(byId("cohort-data").textContent);
const controls = byId("controls");
const reportOf = (scan) => `${scan.folder}/report.html`;
const isOpen = (scan) => !scan.failed && !scan.standing;
const STATES = {
  open: isOpen,
  reviewed: (scan) => scan.standing,
  corrected: (scan) => scan.standing === "Corrected",
  warned: (scan) => scan.warnings,
  failed: (scan) => scan.failed,
};

// Each eye's visits: in time order if all have a date, else in the lists'.
const eyes = new Map();
for (const scan of scans) {
  const { name, patient, visit, date, others, standing, error, warnings, reasons, laterality } = scan;
  scan.words = [name, patient, visit, date, others, standing, error, warnings, reasons, EYE_NAMES[laterality]].join(" ").toLowerCase();
  if (scan.group === null || scan.failed) continue;
  if (!eyes.has(scan.group)) eyes.set(scan.group, []);
  eyes.get(scan.group).push(scan);
}
for (const [group, visits] of eyes) {
  if (visits.length < 2) eyes.delete(group);
  else if (visits.every((visit) => visit.time)) visits.sort((one, other) => Date.parse(one.time) - Date.parse(other.time));
  else visits.sort((one, other) => one.place - other.place);
}

// Figures in another unit than the last known one are not on the same scale, and are left out.
function seriesOf(visits, index) {
  const cells = visits.map((visit) => visit.figures[index]);
  const unit = cells.findLast((cell) => cell[2])?.[2];
  const own = cells.map((cell) => (cell[2] === unit ? cell : [null, "–"]));
  return { ...figures[index], unit, values: own.map((cell) => cell[0]), texts: own.map((cell) => cell[1]) };
}

// Sorting. What is unknown comes last either way, and figures are ranked among those of their unit.

const { compare } = new Intl.Collator(undefined, { numeric: true });

function sorted(list, key, order) {
  const isFigure = key in figures;
  const valueOf = (scan) => (isFigure ? scan.figures[key][0] : scan[key] === "" ? null : scan[key]);
  const rankOf = (scan) => (valueOf(scan) === null ? UNIT_ORDER.length : isFigure ? UNIT_ORDER.indexOf(scan.figures[key][2]) : 0);
  const between = (one, other) => (typeof one === "string" ? compare(one, other) : one - other);
  return [...list].sort((one, other) => rankOf(one) - rankOf(other) || order * between(valueOf(one), valueOf(other)));
}

// Drawing

function sparkline(scan, index) {
  const visits = eyes.get(scan.group);
  const { values, texts, colour, unit } = visits ? seriesOf(visits, index) : {};
  if (!values?.some(Boolean)) return null;
  const highest = Math.max(...values);
  const points = values.map((value, visit) => value !== null && [(45 * visit) / (values.length - 1), 18 - (16 * value) / highest]);
  const own = points[visits.indexOf(scan)];
  return shape(
    "svg",
    { viewBox: "0 0 45 20", style: `color: ${colour ?? "var(--muted)"}` },
    shape("title", {}, `This eye’s visits: ${texts.join(", ")} ${unit}`),
    shape("polyline", { points: points.filter(Boolean) }),
    own && shape("circle", { cx: own[0], cy: own[1], r: 2.5 }),
  );
}

function figureCell(scan, [value, text, unit], index) {
  const attributes = { class: value ? "figure" : "figure zero" };
  return element("td", attributes, text, " ", element("small", {}, unit), sparkline(scan, index));
}

function reviewCell({ failed, standing, score }) {
  if (failed) return element("td", { class: "error" }, "Failed");
  if (standing) return element("td", {}, element("span", { class: "standing" }, standing));
  return score === null ? element("td", {}, "–") : element("td", {}, score.toFixed(2), element("meter", { value: score, low: 0.5, high: 0.8, optimum: 0 }));
}

function scanRows(scan) {
  const link = (attributes, ...children) => element("a", { href: reportOf(scan), ...attributes }, ...children);
  const picture = () => element("span", {}, element("img", { src: `${scan.folder}/overlay.png`, alt: "", loading: "lazy" }));
  const identity = [scan.patient, EYE_NAMES[scan.laterality], scan.visit, !scan.failed && scan.date].filter(Boolean).join(" · ");
  const name = scan.failed ? element("span", {}, scan.name) : link({}, scan.name);
  const remarks = Object.entries({ error: scan.error, reason: !scan.standing && scan.reasons, warning: scan.warnings });
  const figureRow = element(
    "tr",
    {},
    element("td", { rowspan: 2 }, !scan.failed && link({ class: "thumbnail", tabindex: -1, "aria-hidden": true }, picture())),
    element("th", { scope: "row" }, name, element("small", {}, identity), element("small", {}, scan.others)),
    reviewCell(scan),
    ...(scan.failed ? [] : scan.figures.map((cell, index) => figureCell(scan, cell, index))),
  );
  const sentences = remarks.map(([kind, text]) => text && element("p", { class: kind }, text));
  const remarkRow = element("tr", {}, element("td", { class: "remarks", colspan: figures.length + 2 }, ...sentences));
  return element("tbody", {}, figureRow, remarkRow);
}

function eyeSection(visits) {
  const { patient, name, laterality, disc } = visits[0];
  const links = visits.map((visit) => element("a", { href: reportOf(visit) }, visit.label, visit.standing && ` (${visit.standing.toLowerCase()})`));
  const charts = figures.map((_, index) => seriesOf(visits, index)).filter(({ values }) => values.some(Boolean));
  return element(
    "section",
    {},
    element("h2", {}, `${patient || `The patient of ${name}`} · ${EYE_NAMES[laterality]}${disc ? " · Optic disc" : ""}`),
    element("p", {}, ...links),
    element("div", { class: "trends" }, ...charts.map((series) => trendChart(visits, series))),
  );
}

// The state lives in the address, so that it is still there after a report and the Back button.

const state = new URLSearchParams(location.hash.slice(1));
const FIELDS = ["view", "search", "state", "eye", "finding"];
const sortKeys = all("[data-sort]").map((button) => button.dataset.sort);
let ordered;

function order() {
  const key = sortKeys.includes(state.get("sort")) ? state.get("sort") : null;
  ordered = key ? sorted(scans, key, Number(state.get("order"))) : scans;
  for (const button of all("[data-sort]")) {
    if (button.dataset.sort === key) button.dataset.order = state.get("order");
    else delete button.dataset.order;
  }
}

function matching() {
  const { search, state: standing, eye, finding } = Object.fromEntries(new FormData(controls));
  const words = search.toLowerCase().split(/\s+/);
  return ordered.filter(
    (scan) =>
      (!standing || STATES[standing](scan)) &&
      (!eye || scan.laterality === eye) &&
      (!finding || scan.figures[finding][0] > 0) &&
      words.every((word) => scan.words.includes(word)),
  );
}

function draw() {
  const view = controls.elements.view.value;
  const found = matching();
  const items = view === "scans" ? found : [...new Set(found.map((scan) => eyes.get(scan.group)).filter(Boolean))];
  const length = PAGE_LENGTH[view];
  const start = length * clamp(Number(state.get("page")) || 0, 0, Math.ceil(items.length / length) - 1);
  const page = items.slice(start, start + length);

  all("#scans tbody").forEach((rows) => rows.remove());
  byId("eyes").replaceChildren(...(view === "eyes" ? page.map(eyeSection) : []));
  if (view === "scans") document.querySelector("#scans table").append(...page.map(scanRows));
  for (const id of Object.keys(PAGE_LENGTH)) byId(id).hidden = id !== view;
  const nothing = view === "eyes" && !eyes.size ? "No eye of a known patient has two visits." : "Nothing matches.";
  byId("range").value = page.length ? `${start + 1} to ${start + page.length} of ${items.length}` : nothing;
  byId("earlier").disabled = start === 0;
  byId("later").disabled = start + length >= items.length;
}

function change(values) {
  for (const [key, value] of Object.entries({ page: "", ...values })) value ? state.set(key, value) : state.delete(key);
  if ("sort" in values) order();
  history.replaceState(null, "", `#${state}`);
  draw();
}

controls.addEventListener("input", () => change(Object.fromEntries(new FormData(controls))));
controls.addEventListener("submit", (event) => event.preventDefault());
for (const button of all("[data-sort]")) {
  const { sort } = button.dataset;
  const usual = sort === "score" || sort in figures ? -1 : 1;
  button.addEventListener("click", () => change({ sort, order: -button.dataset.order || usual }));
}
for (const [id, pages] of Object.entries({ earlier: -1, later: 1 })) {
  byId(id).addEventListener("click", () => {
    change({ page: Number(state.get("page")) + pages });
    controls.scrollIntoView();
  });
}

// A report cannot know the cohort, which grows after it is written. It asks this page for the scan after its own.

const queue = sorted(scans, "score", -1);
const after = location.hash.match(/^#after=(.*)/)?.[1];
const next = queue.slice(queue.findIndex((scan) => scan.folder === after) + 1).find(isOpen);
if (after && next) location.replace(reportOf(next));
else {
  if (after) filled(byId("message"), {}, "That was the last scan to review.").hidden = false;
  state.delete("after");
  const first = queue.find(isOpen);
  filled(byId("first-to-review"), first ? { href: reportOf(first) } : { hidden: "" });
  for (const name of FIELDS) if (state.has(name)) controls.elements[name].value = state.get(name);
  order();
  draw();
}
