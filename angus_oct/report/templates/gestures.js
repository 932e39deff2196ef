// Turns a mouse, a wheel and fingers on a picture into steps, zooming and panning. Places are shares of the picture.

const PIXELS_PER_STEP = 30;

function listenForGestures(stage, { step, zoom, pan, isZoomed }) {
  const pointers = new Map();
  let travelled = 0;
  const placeOf = (x, y) => {
    const box = stage.getBoundingClientRect();
    return [(x - box.left) / box.width, (y - box.top) / box.height];
  };
  const travel = (pixels) => {
    travelled += pixels;
    if (Math.abs(travelled) < PIXELS_PER_STEP) return;
    step?.(Math.sign(travelled));
    travelled = 0;
  };
  const grip = () => {
    const [one, other = one] = pointers.values();
    const spread = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    return { x: (one.clientX + other.clientX) / 2, y: (one.clientY + other.clientY) / 2, spread };
  };

  stage.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    pointers.set(event.pointerId, event);
    stage.setPointerCapture(event.pointerId);
    travelled = 0;
  });
  stage.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, event);
    const after = grip();
    if (before.spread && after.spread) zoom(after.spread / before.spread, placeOf(before.x, before.y));
    if (isZoomed()) pan((after.x - before.x) / stage.clientWidth, (after.y - before.y) / stage.clientHeight);
    else if (pointers.size === 1) travel(after.x - before.x);
  });
  for (const end of ["pointerup", "pointercancel"]) stage.addEventListener(end, (event) => pointers.delete(event.pointerId));
  stage.addEventListener("dblclick", (event) => zoom(event.shiftKey ? 0.5 : 2, placeOf(event.clientX, event.clientY)));

  const onWheel = (event) => {
    const zooming = event.ctrlKey || event.metaKey; // a touchpad's pinch arrives so too
    if (!event.cancelable || !(zooming || step)) return; // the page is already being scrolled
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? PIXELS_PER_STEP : 1);
    if (zooming) zoom(Math.exp(-clamp(pixels, -30, 30) / 100), placeOf(event.clientX, event.clientY));
    else travel(pixels);
  };
  stage.addEventListener("wheel", onWheel, { passive: false });
}
