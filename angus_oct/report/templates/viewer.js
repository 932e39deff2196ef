const all = (selector) => [...document.querySelectorAll(selector)];
const bscans = all(".frame");
const slider = document.getElementById("slider");

function show(wanted) {
  const index = Math.max(0, Math.min(bscans.length - 1, wanted));
  bscans.forEach((frame, other) => frame.toggleAttribute("hidden", other !== index));
  slider.value = document.getElementById("position").value = index + 1;
  document.getElementById("marker").setAttribute("x", index);
  all(".cursor").forEach((cursor) => cursor.setAttribute("d", `M${bscans[index].dataset.line}`));
}

function nearestBScan(map, event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
  const distances = bscans.map((frame) => {
    const [x1, y1, , y2] = frame.dataset.line.split(" ").map(Number);
    return Math.abs(y1 === y2 ? point.y - y1 : point.x - x1);
  });
  return distances.indexOf(Math.min(...distances));
}

// The up arrow moves the line up the fundus picture, whichever end the scan started at.
const lineHeight = (frame) => Number(frame.dataset.line?.split(" ")[1]);
const upwards = lineHeight(bscans.at(-1)) < lineHeight(bscans[0]) ? 1 : -1;
const steps = { ArrowRight: 1, ArrowLeft: -1, ArrowUp: upwards, ArrowDown: -upwards };

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key.toLowerCase() === "o") document.querySelector(".stage").classList.toggle("bare");
  if (event.key in steps && bscans.length > 1) {
    event.preventDefault();
    show(slider.value - 1 + steps[event.key]);
  }
});
slider.addEventListener("input", () => show(slider.value - 1));
all(".fundus").forEach((map) => map.addEventListener("click", (event) => show(nearestBScan(map, event))));
all("aside input").forEach((box) =>
  box.addEventListener("change", () =>
    all(`[data-layer="${box.value}"]`).forEach((layer) => layer.toggleAttribute("hidden", !box.checked)),
  ),
);
show(slider.value - 1);
