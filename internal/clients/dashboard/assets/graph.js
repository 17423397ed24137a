// Pans and zooms the graph, by pointer, wheel and keyboard. The server draws it.

const margin = 28;
const footer = 44; // kept clear for the legend
const legible = 0.6; // a graph that would be smaller than this opens on a part

let svg; // the graph in hand
let view; // {x, y, scale}, and whether the user has moved it
const pointers = new Map();
let dragged = 0;

function apply() {
  svg.querySelector(".world").style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
}

/** Shows all of the graph, or if that takes less than the least scale, the part that matters most. */
function fit(least) {
  const room = { width: svg.clientWidth, height: svg.clientHeight - footer };
  const size = { width: Number(svg.dataset.width), height: Number(svg.dataset.height) };
  const whole = Math.min((room.width - 2 * margin) / size.width, (room.height - 2 * margin) / size.height);
  const scale = whole < least ? 0.8 : Math.min(whole, 1.15);
  const centre = [".focus", ".tone-running", ".tone-failed", ".tone-ready", ""].map((c) => svg.querySelector(`.node${c}`)).find(Boolean);
  const { e: left, f: top } = centre.transform.baseVal[0].matrix;
  const box = centre.getBBox();
  const place = (side, middle) => {
    const spare = room[side] - size[side] * scale;
    if (spare >= 2 * margin) return spare / 2;
    return Math.min(margin, Math.max(spare - margin, room[side] / 2 - middle * scale));
  };
  view = { x: place("width", left + box.width / 2), y: place("height", top + box.height / 2), scale, size: `${size.width} ${size.height}` };
  apply();
}

function pan(dx, dy) {
  Object.assign(view, { x: view.x + dx, y: view.y + dy, moved: true });
  apply();
}

/** Zooms about a point in the window, or the graph's middle. */
function zoom(factor, at) {
  const frame = svg.getBoundingClientRect();
  const [x, y] = at ? [at.clientX - frame.left, at.clientY - frame.top] : [frame.width / 2, frame.height / 2];
  const scale = Math.min(Math.max(view.scale * factor, 0.05), 2.5);
  const shift = 1 - scale / view.scale;
  view.scale = scale;
  pan((x - view.x) * shift, (y - view.y) * shift);
}

const keys = {
  ArrowLeft: () => pan(80, 0),
  ArrowRight: () => pan(-80, 0),
  ArrowUp: () => pan(0, 80),
  ArrowDown: () => pan(0, -80),
  "+": () => zoom(1.25),
  "=": () => zoom(1.25),
  "-": () => zoom(0.8),
  0: () => {
    fit(0);
    view.moved = true;
  },
};

function drag(event) {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  if (!event.buttons) return pointers.delete(event.pointerId); // released outside
  pointers.set(event.pointerId, event);
  const [dx, dy] = [event.clientX - before.clientX, event.clientY - before.clientY];
  dragged += Math.hypot(dx, dy);
  // Capturing the pointer also keeps the drag from ending in a click on a bead.
  if (dragged > 5) svg.setPointerCapture(event.pointerId);
  pan(dx / pointers.size, dy / pointers.size);
  const other = [...pointers.values()].find((p) => p.pointerId !== event.pointerId);
  const apart = (p) => Math.hypot(p.clientX - other.clientX, p.clientY - other.clientY) || 1;
  if (other) zoom(apart(event) / apart(before), event);
}

/** Lights up the edges of the bead under the pointer or in focus. */
function trace(event) {
  const id = event.target.closest(".node")?.dataset.bead;
  for (const edge of svg.querySelectorAll(".edge")) {
    edge.toggleAttribute("data-ui-lit", edge.dataset.from === id || edge.dataset.to === id);
  }
}

/** Brings a bead that was tabbed to into view. */
function reveal(event) {
  if (event.target === svg || !event.target.matches(":focus-visible")) return;
  const frame = svg.getBoundingClientRect();
  const box = event.target.getBoundingClientRect();
  const by = (low, high) => Math.max(0, frame[low] + margin - box[low]) + Math.min(0, frame[high] - margin - footer - box[high]);
  pan(by("left", "right"), by("top", "bottom"));
}

function attach() {
  const found = document.querySelector("[data-graph]");
  if (found === svg) {
    if (svg && !view.moved && view.size !== `${svg.dataset.width} ${svg.dataset.height}`) fit(legible);
    return;
  }
  svg = found;
  if (!svg) return;
  fit(legible);
  const listen = (type, handle) => svg.parentElement.addEventListener(type, handle, { passive: false });
  svg.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, event);
    dragged = 0;
  });
  listen("pointermove", drag);
  listen("pointerup", (event) => pointers.delete(event.pointerId));
  listen("pointercancel", (event) => pointers.delete(event.pointerId));
  listen("dragstart", (event) => event.preventDefault());
  listen("pointerover", trace);
  listen("focusin", trace);
  listen("focusin", (event) => svg.contains(event.target) && reveal(event));
  listen("click", (event) => keys[event.target.closest("[data-zoom]")?.dataset.zoom]?.());
  listen("wheel", (event) => {
    event.preventDefault();
    pan(-event.deltaX, 0);
    zoom(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), event); // a pinch comes with ctrlKey
  });
  listen("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}

attach();
document.addEventListener("updated", attach);
addEventListener("resize", () => svg && !view.moved && fit(legible));
