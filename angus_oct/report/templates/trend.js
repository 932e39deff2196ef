// A figure's course over visits, above a floor at zero.

const TREND = { left: 64, right: 22, top: 18, floor: 96, height: 156, leastWidth: 150, leastGap: 36, longestLabel: 14 };

// By time where all visits have one, but never so close together that one would lose its labels.
function visitPlaces(visits) {
  const times = visits.map(({ time }) => Date.parse(time));
  const span = times.at(-1) - times[0];
  const timed = span > 0 && !times.some(Number.isNaN);
  const width = Math.max(TREND.leastWidth, TREND.leastGap * (visits.length - 1));
  let x = TREND.left;
  return times.map((time, index) => {
    const share = timed ? (time - times[index - 1]) / span : 1 / (visits.length - 1);
    return index ? (x += Math.max(TREND.leastGap, share * width)) : x;
  });
}

function trendChart(visits, { title, unit, colour, values, texts }) {
  const { top, floor, height, longestLabel } = TREND;
  const xs = visitPlaces(visits);
  const width = xs.at(-1) + TREND.right;
  const highest = Math.max(...values) || 1;
  const ys = values.map((value) => floor - ((floor - top) * value) / highest);
  const points = xs.flatMap((x, index) => (values[index] === null ? [] : [x, ys[index]]));
  const marks = visits.flatMap(({ label }, index) => {
    const [x, y] = [xs[index], ys[index]];
    const short = label.length > longestLabel ? `…${label.slice(1 - longestLabel)}` : label;
    return [
      values[index] !== null && shape("circle", { cx: x, cy: y, r: 3 }),
      shape("text", { x, y: y - 7 }, texts[index]),
      shape("text", { class: "visit", transform: `translate(${x + 5} ${floor + 13}) rotate(-35)` }, short),
    ];
  });
  const heading = `${title}, ${unit}`;
  const attributes = { viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": heading };
  const lines = [shape("path", { d: `M0 ${floor}H${width}` }), shape("polyline", { points })];
  const chart = shape("svg", attributes, ...lines, ...marks);
  chart.style.color = colour ?? "var(--ink)";
  return element("figure", { class: "trend" }, element("h3", {}, heading), chart);
}
