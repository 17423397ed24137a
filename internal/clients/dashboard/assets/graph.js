// Pans and zooms the graph, by pointer, wheel and keyboard. The server draws it.

import { narrow, refresh } from "./live.js";

const legible = 0.5; // below this scale, a click or the keyboard's focus zooms in
const readable = 0.9; // the scale that it then zooms to

let svg; // the graph in hand
let view; // {x, y, scale}, and whether the user has moved it
let anchor; // the fold's button that was last used, and where it was
const pointers = new Map();
let dragged = 0;

function apply() {
  svg.querySelector(".world").style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
  svg.toggleAttribute("data-ui-tiny", view.scale < legible);
}

/** The part of the canvas that is clear of its edges and the legend, in the window's coordinates. */
function room() {
  const frame = svg.getBoundingClientRect();
  const margin = Math.min(24, frame.width / 32);
  const covered = svg.parentElement.querySelector(".legend").getBoundingClientRect().top;
  return new DOMRect(frame.x + margin, frame.y + margin + 4, frame.width - 2 * margin, covered - frame.y - 2 * margin - 4);
}

/** Shows all of the graph. It stays fitted, as it or the window changes, until the user moves it. */
function fit() {
  const [frame, clear] = [svg.getBoundingClientRect(), room()];
  const [width, height] = [Number(svg.dataset.width), Number(svg.dataset.height)];
  const scale = Math.min(clear.width / width, clear.height / height, 1.15);
  const x = clear.x - frame.x + (clear.width - width * scale) / 2;
  const y = clear.y - frame.y + (clear.height - height * scale) / 2;
  view = { x, y, scale, least: Math.min(scale, 0.2) };
  apply();
}

function pan(dx, dy) {
  if (dx || dy) Object.assign(view, { x: view.x + dx, y: view.y + dy, moved: true });
  apply();
}

/** Zooms about a point in the window, or the graph's middle. */
function zoom(factor, at) {
  const frame = svg.getBoundingClientRect();
  const [x, y] = at ? [at.clientX - frame.left, at.clientY - frame.top] : [frame.width / 2, frame.height / 2];
  const scale = Math.min(Math.max(view.scale * factor, view.least), 2.5);
  const shift = 1 - scale / view.scale;
  Object.assign(view, { scale, moved: true });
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
  0: fit,
};

function drag(event) {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  if (!event.buttons) return pointers.delete(event.pointerId); // released outside
  pointers.set(event.pointerId, event);
  const [dx, dy] = [event.clientX - before.clientX, event.clientY - before.clientY];
  dragged += Math.hypot(dx, dy);
  // Capturing the pointer also keeps the drag from ending in a click on a bead.
  if (dragged <= 5) return;
  svg.setPointerCapture(event.pointerId);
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
  if (view.scale < legible) zoom(readable / view.scale);
  const clear = room();
  const box = event.target.getBoundingClientRect();
  // A fitted graph has every bead in view, though a stroke may reach a little beyond the room.
  const by = (low, high) => Math.max(0, clear[low] - box[low]) + Math.min(0, clear[high] - box[high]);
  if (view.moved) pan(by("left", "right"), by("top", "bottom"));
}

/** A click on a graph that is too small to read zooms in there, and follows no link that the user could not read. */
function magnify(event) {
  if (view.scale >= legible || dragged > 5 || event.detail === 0 || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.target.closest("[aria-expanded=true]")) return; // Closing a fold is the other way to make the graph larger.
  event.preventDefault();
  zoom(readable / view.scale, event);
}

function noteAnchor(event) {
  const button = event.target.closest("[aria-expanded]");
  anchor = button && { button, expanded: button.getAttribute("aria-expanded"), box: button.getBoundingClientRect() };
}

/** Keeps the user's zoom through an update. */
function follow() {
  if (!view.moved) fit();
  if (!anchor || anchor.button.getAttribute("aria-expanded") === anchor.expanded) return;
  const frame = anchor.button.closest(".fold").querySelector(".frame");
  const box = anchor.button.getBoundingClientRect();
  if (view.onFold && !frame) fit();
  else if (view.moved) pan(anchor.box.x - box.x, anchor.box.y - box.y); // The rest of the graph makes way, and the button stays put.
  else if (frame && view.scale < legible) showMembers(frame);
  anchor = null;
}

/** Zooms to the top of a fold that was opened, when its members would be too small to read in the whole graph. */
function showMembers(frame) {
  const clear = room();
  zoom(Math.min(readable / view.scale, clear.width / frame.getBoundingClientRect().width));
  const box = frame.getBoundingClientRect();
  pan(clear.x + (clear.width - box.width) / 2 - box.x, clear.y - box.y);
  view.onFold = true;
}

const resizing = new ResizeObserver(() => svg && !view.moved && fit());

function attach() {
  const found = document.querySelector("[data-graph]");
  if (found === svg) return svg && follow();
  svg = found;
  resizing.disconnect();
  if (!svg) return;
  fit();
  resizing.observe(svg.parentElement);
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
  svg.addEventListener("click", magnify);
  listen("click", noteAnchor);
  listen("keydown", noteAnchor);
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
// The server learns of a narrow window only from the script.
if (svg && narrow.matches) refresh();
narrow.addEventListener("change", () => svg && refresh());
