// The viewer's controls. All panes share one step, one zoom and one set of overlays.

const MOST_ZOOM = 16;
const ZOOM_STEP = 1.5;

const data = JSON.parse(byId("viewer-data").textContent);
for (const [index, stack] of data.stacks.entries()) {
  stack.pictures = all("img", all(".bscans")[index].content).map((picture) => picture.getAttribute("src"));
  [stack.runs, stack.surfaces] = await Promise.all([stack.runs, stack.surfaces].map(unpack));
}
const viewer = byId("viewer");
const track = byId("track");
const panes = all(".pane").map((root) => new Pane(root, data));
const count = data.stacks[0].steps.length;
const sight = { zoom: 1, x: 0, y: 0 };
let current = data.first;

// Stepping

const linePath = (points) => `M${points.join(" ")}`;
const bscansAreParallel = all(".maps").length > 0;

function show(step) {
  current = clamp(step, 0, count - 1);
  panes.forEach((pane) => pane.show(current));
  byId("marker").setAttribute("x", current);
  track.setAttribute("aria-valuenow", current + 1);
  byId("previous").ariaDisabled = current === 0;
  byId("next").ariaDisabled = current === count - 1;
  if (!data.lines) return;
  all(".cursor").forEach((cursor) => cursor.setAttribute("d", linePath(data.lines[current])));
  viewer.querySelector(".start").setAttribute("d", `M${data.lines[current][0]}h0`);
}

function distanceToLine([x, y], points) {
  const toSegment = ([x1, y1], index) => {
    const [dx, dy] = [points[index][0] - x1, points[index][1] - y1];
    const along = clamp(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy || 1), 0, 1);
    return Math.hypot(x1 + along * dx - x, y1 + along * dy - y);
  };
  return Math.min(...points.slice(1).map(toSegment));
}

byId("previous").addEventListener("click", () => show(current - 1));
byId("next").addEventListener("click", () => show(current + 1));
for (const type of ["pointerdown", "pointermove"]) {
  track.addEventListener(type, (event) => {
    if (type === "pointerdown") track.setPointerCapture(event.pointerId);
    if (!track.hasPointerCapture(event.pointerId)) return;
    const box = track.getBoundingClientRect();
    show(Math.floor(((event.clientX - box.left) / box.width) * count));
  });
}
for (const map of all(".map")) {
  map.addEventListener("click", (event) => {
    const toMap = map.querySelector("svg").getScreenCTM().inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toMap);
    const distances = data.lines.map((points) => distanceToLine([x, y], points));
    show(distances.indexOf(Math.min(...distances)));
    if (!viewer.contains(map)) putOnLocator(galleryMaps.indexOf(map) + 1);
    byId("screen").scrollIntoView({ block: "nearest" });
    panes.at(-1).stage.focus({ preventScroll: true });
  });
}

// Zooming and panning

function look(zoom, x, y) {
  Object.assign(sight, { zoom, x: clamp(x, 0, 1 - 1 / zoom), y: clamp(y, 0, 1 - 1 / zoom) });
  viewer.classList.toggle("zoomed", zoom > 1);
  panes.forEach((pane) => pane.look(sight));
}

function zoomBy(factor, [x, y] = towardsRetina()) {
  const zoom = clamp(sight.zoom * factor, 1, MOST_ZOOM);
  const shrunk = 1 / sight.zoom - 1 / zoom;
  look(zoom, sight.x + x * shrunk, sight.y + y * shrunk);
}

// The buttons and keys have no place to zoom at, and the picture's middle may be vitreous or choroid.
function towardsRetina() {
  const { surfaces, stack } = panes.at(-1);
  const [top, bottom] = [surfaces?.[0], surfaces?.at(-1)].map((rows) => rows?.[stack.shape[2] >> 1]);
  if (!(top < bottom)) return [0.5, 0.5];
  const y = (stack.place[1] + (stack.place[3] * (top + bottom)) / 2 / stack.shape[1] - sight.y) * sight.zoom;
  return [0.5, y > 0 && y < 1 ? y : 0.5];
}

const pan = (x, y) => look(sight.zoom, sight.x - x / sight.zoom, sight.y - y / sight.zoom);
const greyControls = [byId("brightness"), byId("contrast")];
const applyGreys = () => greyControls.forEach(({ id, value }) => viewer.style.setProperty(`--${id}`, 2 ** value));

function reset() {
  greyControls.forEach((control) => (control.value = 0));
  applyGreys();
  look(1, 0, 0);
}

greyControls.forEach((control) => control.addEventListener("input", applyGreys));
byId("zoom-in").addEventListener("click", () => zoomBy(ZOOM_STEP));
byId("zoom-out").addEventListener("click", () => zoomBy(1 / ZOOM_STEP));
byId("reset").addEventListener("click", reset);
for (const pane of panes) {
  const step = count > 1 ? (steps) => show(current + steps) : null;
  listenForGestures(pane.stage, { step, zoom: zoomBy, pan, isZoomed: () => sight.zoom > 1 });
  for (const type of ["pointerdown", "pointermove"]) pane.stage.addEventListener(type, (event) => pane.point(event));
  pane.choice?.addEventListener("change", () => pane.show(current));
}

// Overlays. The boxes are their only state, so a legend never promises what is not drawn.

const switches = all("#switches input");
const hiding = document.head.appendChild(element("style"));
let switchedOff = switches;

function applySwitches() {
  const hidden = switches.filter((box) => !box.checked);
  hiding.textContent = hidden.map((box) => `[data-layer="${box.value}"] { display: none !important }`).join("\n");
}

function switchAll() {
  const shown = switches.filter((box) => box.checked);
  if (shown.length) switchedOff = shown;
  switchedOff.forEach((box) => (box.checked = !shown.length));
  applySwitches();
}

switches.forEach((box) => box.addEventListener("change", applySwitches));
for (const choice of all("[name=drawing]")) {
  choice.addEventListener("change", () => viewer.classList.toggle("outlines", choice.value === "outlines"));
}

// The locator can show any of the page's maps.

const galleryMaps = all(".maps .map");
const mapChoice = byId("map-choice");

function putOnLocator(option) {
  const map = galleryMaps[option - 1];
  const picture = viewer.querySelector(".map > img");
  mapChoice.selectedIndex = option;
  picture.hidden = !map;
  if (map) picture.src = map.querySelector("img").src;
  viewer.querySelector(".legend").innerHTML = map?.parentNode.querySelector(".legend").innerHTML ?? "";
}

if (mapChoice) {
  mapChoice.append(...galleryMaps.map((map) => element("option", {}, map.getAttribute("aria-label"))));
  mapChoice.hidden = !galleryMaps.length;
  mapChoice.addEventListener("change", () => putOnLocator(mapChoice.selectedIndex));
  if (panes.length > 1) putOnLocator(Math.min(data.stacks.length + 1, galleryMaps.length)); // the first change map
  if (!bscansAreParallel) viewer.querySelector(".all-lines").setAttribute("d", data.lines.map(linePath).join(""));
}
byId("over-fundus")?.addEventListener("change", ({ target }) => document.body.classList.toggle("over-fundus", target.checked));

// Keys. Up and down belong to the page unless the picture or the bars have the focus.

const upwards = data.lines && data.lines.at(-1)[0][1] < data.lines[0][0][1] ? 1 : -1;
const anywhere = {
  ArrowLeft: () => show(current - 1),
  ArrowRight: () => show(current + 1),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: reset,
  o: switchAll,
  O: switchAll,
};
const stepping = {
  ArrowUp: () => show(current + upwards),
  ArrowDown: () => show(current - upwards),
  Home: () => show(0),
  End: () => show(count - 1),
};
const panning = { ArrowLeft: [0.1, 0], ArrowRight: [-0.1, 0], ArrowUp: [0, 0.1], ArrowDown: [0, -0.1] };

function actionOf({ key, shiftKey, target }) {
  const box = byId("screen").getBoundingClientRect();
  if (box.bottom < 0 || box.top > innerHeight || target.matches("select, .scroll")) return null;
  if (key in panning && target.matches("[type=range], [type=radio]")) return null;
  if (key in panning && shiftKey) return viewer.contains(target) && (() => pan(...panning[key]));
  return anywhere[key] ?? (count > 1 && target.matches(".stage, #track") && stepping[key]);
}

document.addEventListener("keydown", (event) => {
  const action = !(event.altKey || event.ctrlKey || event.metaKey) && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

reset();
show(current);
