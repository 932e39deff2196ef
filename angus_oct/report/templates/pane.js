// Draws one scan's B-scans, from what viewer.py packs.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Uint16Array(await new Response(stream).arrayBuffer());
  for (let index = 1; index < values.length; index++) values[index] += values[index - 1];
  return values;
}

// For each of `labels`, a map from column to the rows at which its runs begin and end.
function lesionsOf(stack, bscan) {
  const count = stack.runs.length / 5;
  const [bscans, labels, columns, tops, lengths] = [0, 1, 2, 3, 4].map((k) => stack.runs.subarray(k * count, (k + 1) * count));
  const lesions = stack.labels.map(() => new Map());
  for (let run = bscans.indexOf(bscan); bscans[run] === bscan; run++) {
    const lesion = lesions[stack.labels.indexOf(labels[run])];
    lesion?.set(columns[run], [...(lesion.get(columns[run]) ?? []), tops[run], tops[run] + lengths[run]]);
  }
  return lesions;
}

function surfacesOf(stack, bscan) {
  const columns = stack.shape[2];
  const start = stack.shown.indexOf(bscan) * stack.surfaceCount * columns;
  return Array.from({ length: stack.surfaceCount }, (_, k) => stack.surfaces.subarray(start + k * columns, start + (k + 1) * columns));
}

const inPairs = (rows, write) => rows.map((row, index) => (index % 2 ? write(rows[index - 1], row) : "")).join("");

function fillPath(lesion) {
  return [...lesion].map(([x, rows]) => inPairs(rows, (top, end) => `M${x} ${top}h1V${end}h-1z`)).join("");
}

function outlinePath(lesion) {
  // Between two columns, the border runs where just one of them is filled: between every other of their edges.
  const border = (x) => {
    const rows = [...(lesion.get(x - 1) ?? []), ...(lesion.get(x) ?? [])].sort((one, other) => one - other);
    return inPairs(rows, (top, end) => (top < end ? `M${x} ${top}V${end}` : ""));
  };
  const edges = ([x, rows]) => rows.map((row) => `M${x} ${row}h1`).join("") + border(x) + (lesion.has(x + 1) ? "" : border(x + 1));
  return [...lesion].map(edges).join("");
}

function surfacePath(rows, surfaces) {
  const found = (x) => surfaces.at(-1)[x] > surfaces[0][x];
  return Array.from(rows, (row, x) => (found(x) ? `${found(x - 1) ? "L" : "M"}${x + 0.5} ${row}` : "")).join("");
}

class Pane {
  constructor(root, data) {
    this.data = data;
    this.choice = root.querySelector("select");
    for (const part of ["stage", "window", "frame", "scale", "position", "pointed"]) this[part] = root.querySelector(`.${part}`);
  }

  get stack() {
    return this.data.stacks[this.choice?.selectedIndex ?? 0];
  }

  // The picture is decoded first, so that an overlay never lies on another B-scan than its own.
  async show(step) {
    const { stack } = this;
    const bscan = stack.steps[step];
    const address = stack.pictures[stack.shown.indexOf(bscan)];
    const picture = (this.wanted = element("img", address ? { src: address, alt: "" } : { hidden: "" }));
    if (address) await picture.decode().catch(() => {});
    if (picture !== this.wanted) return;

    const [count, rows, columns] = stack.shape;
    const [left, top, width, height] = stack.place.map((share) => 100 * share);
    this.frame.style.cssText = `left: ${Math.min(left, left + width)}%; top: ${top}%; width: ${Math.abs(width)}%;
      height: ${height}%; scale: ${Math.sign(width)} 1`;
    [this.lesions, this.surfaces] = bscan < 0 ? [[], []] : [lesionsOf(stack, bscan), surfacesOf(stack, bscan)];
    const drawing = shape("svg", { viewBox: `0 0 ${columns} ${rows}`, preserveAspectRatio: "none" }, ...this.#overlays());
    this.frame.replaceChildren(picture, drawing);
    this.caption = bscan < 0 ? "This visit has no B-scan here" : `B-scan ${bscan + 1} of ${count}`;
    if (bscan >= 0 && !address) this.caption += ", whose picture was in the visit’s report.html";
    this.pointed.textContent = "";
    this.#label();
  }

  #overlays() {
    const { classes, layers, retinaColour } = this.data;
    const lines = this.surfaces.map((rows, index, surfaces) => {
      const outer = index === 0 || index === surfaces.length - 1;
      const [layer, stroke] = outer ? ["retina", retinaColour] : ["layers", layers[index].colour];
      return shape("path", { class: "surface", "data-layer": layer, stroke, d: surfacePath(rows, surfaces) });
    });
    const areas = this.lesions.map((lesion, index) => {
      const { colour, opacity } = classes[index];
      const fill = shape("path", { class: "fill", fill: colour, "fill-opacity": opacity, d: fillPath(lesion) });
      const outline = shape("path", { class: "outline", stroke: colour, d: outlinePath(lesion) });
      return lesion.size && shape("g", { "data-layer": index }, fill, outline);
    });
    return [...lines, ...areas.reverse()]; // where the anomaly class borders on a lesion, the lesion's outline shows
  }

  // `x` and `y` are the corner of what is seen, as shares of the whole.
  look({ zoom, x, y }) {
    this.window.style.cssText = `left: ${-100 * x * zoom}%; top: ${-100 * y * zoom}%; width: ${100 * zoom}%; height: ${100 * zoom}%`;
    this.zoom = zoom;
    this.#label();
    if (!this.data.sizeMm) return;
    const [width, height] = this.data.sizeMm;
    const mm = [0.2, 0.1, 0.05, 0.02].find((length) => (length * zoom) / height < 0.25) ?? 0.01;
    this.scale.style.cssText = `width: ${(100 * mm * zoom) / width}%; height: ${(100 * mm * zoom) / height}%`;
    this.scale.firstChild.textContent = `${1000 * mm} µm`;
    this.scale.hidden = false;
  }

  #label() {
    if (this.caption) this.position.value = this.caption + (this.zoom > 1 ? ` · zoom ${+this.zoom.toFixed(1)}×` : "");
  }

  // Names the class and the layer under the pointer.
  point({ clientX, clientY }) {
    if (!this.lesions) return;
    const box = this.frame.getBoundingClientRect();
    const across = (clientX - box.left) / box.width;
    const column = Math.floor((this.stack.place[2] < 0 ? 1 - across : across) * this.stack.shape[2]);
    const row = ((clientY - box.top) / box.height) * this.stack.shape[1];
    const above = (rows = []) => rows.filter((edge) => edge <= row).length;
    const lesion = this.data.classes[this.lesions.findIndex((one) => above(one.get(column)) % 2)];
    const layer = this.surfaces.length > 2 && this.data.layers[above(this.surfaces.map((rows) => rows[column])) - 1];
    this.pointed.textContent = [lesion?.title, layer?.title].filter(Boolean).join(" · ");
  }
}
