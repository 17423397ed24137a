// Keeps a page current. It asks for the page again and changes only what
// differs, so the scroll position, the focus and half-typed text stay put.
// Asking needs no stream, so any replica will do, and it sees what no event
// tells of, such as an agent falling silent.

const main = document.getElementById("main");
const shortestPause = 1000;
const finalPause = 30000; // for what no longer changes but may be costly to ask for, such as a run that is over
const patience = 10000;

let timer;
let pending;
let shown = "";
let heardAt = new Date();

/** The server draws a graph to suit such a window. */
export const narrow = matchMedia("(width < 800px) and (orientation: portrait)");

/** Calls the dashboard. A failure is thrown as the API's problem, or as one like it. */
export async function call(address, options) {
  let reply;
  try {
    reply = await fetch(address, { ...options, headers: { "Heddle-Script": narrow.matches ? "narrow" : "1" } });
  } catch {
    throw { detail: "the controller cannot be reached" };
  }
  if (reply.ok) return reply;
  throw await reply.json().catch(() => ({ detail: `the controller's address answered ${reply.status}` }));
}

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/** Updates the page now, and from then on. */
export async function refresh() {
  if (!("live" in main.dataset)) return;
  clearTimeout(timer);
  pending?.abort();
  const mine = (pending = new AbortController());
  const began = performance.now();
  try {
    const reply = await call(location.href, { signal: AbortSignal.any([mine.signal, AbortSignal.timeout(patience)]) });
    const html = await reply.text();
    if (mine.signal.aborted) return;
    if (reply.redirected) history.replaceState(null, "", reply.url);
    if (html !== shown) update(parse(html).getElementById("main"));
    shown = html;
    heardAt = new Date();
    report(null);
  } catch (problem) {
    if (mine.signal.aborted) return;
    report(problem);
  }
  // A page that is slow to make is asked for less often.
  schedule(Math.min(Math.max(shortestPause, 8 * (performance.now() - began)), 5000));
}

function schedule(pause) {
  timer = setTimeout(() => document.hidden || refresh(), main.querySelector("[data-final]") ? finalPause : pause);
}

function report(problem) {
  const banner = document.getElementById("offline");
  const pulse = document.getElementById("pulse");
  pulse.textContent = problem ? "Not live" : "Live";
  pulse.classList.toggle("lost", Boolean(problem));
  banner.hidden = !problem;
  if (!problem) return;

  const asOf = `This page is as it was at ${heardAt.toLocaleTimeString()}.`;
  let words = `Connection lost; trying again. ${asOf}`;
  if (problem.status === 401) words = `You are signed out. ${asOf} `;
  else if (problem.status < 500) words = `No longer updating: ${problem.detail}. ${asOf}`;
  if (banner.firstChild?.data === words) return; // or a screen reader would say it again
  banner.replaceChildren(words);
  if (problem.status === 401) {
    const href = `/login?next=${encodeURIComponent(location.pathname + location.search)}`;
    banner.append(Object.assign(document.createElement("a"), { href, textContent: "Sign in" }));
  }
}

function update(fresh) {
  const logs = () => [...main.querySelectorAll("[data-follow]")];
  const beingRead = logs().filter((log) => log.scrollHeight - log.scrollTop - log.clientHeight > 8);
  const focused = document.activeElement;
  const slide = notePlaces();
  morphChildren(main, fresh);
  slide();
  // Moving an element drops its focus, and a card that changes column is a new element.
  if (document.activeElement !== focused) {
    (focused.isConnected ? focused : document.getElementById(focused.id))?.focus({ preventScroll: true });
  }
  for (const log of logs()) if (!beingRead.includes(log)) log.scrollTop = log.scrollHeight;
  document.dispatchEvent(new Event("updated"));
}

/** Notes where the rows that may move are. The function that it returns slides each from there to its new place. */
function notePlaces() {
  const rows = () => [...main.querySelectorAll("[data-moves]")];
  const before = new Map(rows().map((row) => [row.id, row.offsetTop]));
  return () => {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    for (const row of rows()) {
      const distance = before.get(row.id) - row.offsetTop;
      if (!before.has(row.id)) row.animate({ opacity: [0, 1] }, 450);
      else if (distance) row.animate({ translate: [`0 ${distance}px`, "0 0"] }, { duration: 450, easing: "ease-in-out" });
    }
  };
}

/** What makes two nodes the same one: an id, or else their kind and their order. */
function identity(node) {
  return node.id || `${node.nodeName} ${node.classList?.[0] ?? ""}`;
}

function morphChildren(parent, fresh) {
  const candidates = Map.groupBy(parent.childNodes, identity);
  const pairs = [...fresh.childNodes].map((node) => [candidates.get(identity(node))?.shift(), node]);
  for (const gone of [...candidates.values()].flat()) gone.remove();

  // Text is moved around elements, never the reverse: a moved element forgets how it was scrolled.
  let next = parent.firstChild;
  for (const [old, node] of pairs) {
    while (old instanceof Element && next !== old && next instanceof Text) next = next.nextSibling;
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
    if (old) morph(old, node);
  }
}

/** The scripts set these, or the user does by opening a <details>, so they stay though the server does not send them. */
const scriptsOwn = (name) => name === "style" || name === "open" || name.startsWith("data-ui-");

function morph(old, node) {
  if (old instanceof CharacterData) {
    // Appending keeps a selection in a growing log.
    if (node.data.startsWith(old.data)) old.appendData(node.data.slice(old.data.length));
    else old.data = node.data;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(node)) return;
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name) && !scriptsOwn(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, node);
}

for (const log of main.querySelectorAll("[data-follow]")) log.scrollTop = log.scrollHeight;
document.addEventListener("visibilitychange", () => document.hidden || refresh());
schedule(shortestPause);
