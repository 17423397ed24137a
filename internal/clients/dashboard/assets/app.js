// Forms, dialogs, filters and keys. Listeners are on the document, since an
// update may replace any element.

import { call, parse, refresh } from "./live.js";
import "./graph.js";

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

function toast(text, kind = "") {
  const note = Object.assign(document.createElement("p"), { className: kind, textContent: text });
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), kind ? 8000 : 3500);
}

function show(address) {
  history.replaceState(null, "", address);
  refresh();
}

// Forms that act

function clearReplies(form) {
  for (const place of form.querySelectorAll(".error, output")) place.textContent = "";
  for (const field of form.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
}

/** Shows, under each field that someone else has changed too, their version and the box that agrees to replace it. */
function showConflicts(conflicts) {
  for (const { name, text, digest } of conflicts.toReversed()) {
    const place = document.getElementById(`theirs-${name}`);
    place.hidden = false;
    place.querySelector("pre").textContent = text;
    Object.assign(place.querySelector("input"), { value: digest, checked: false });
    place.scrollIntoView({ block: "center" });
  }
}

function showProblem(form, { detail, field, conflicts = [] }) {
  showConflicts(conflicts);
  const control = field && form.elements[field[0]];
  const beside = control && document.getElementById(`error-${field[0]}`);
  if (beside) {
    beside.textContent = detail.replace(`${field.join(".")}: `, "");
    control.setAttribute("aria-invalid", "true");
    control.focus();
    return;
  }
  const general = form.querySelector("[data-form-error]");
  if (general) general.textContent = detail;
  else toast(detail, "bad");
}

on("submit", "form[method=post]:not([data-native])", async (form, event) => {
  event.preventDefault();
  if ("uiBusy" in form.dataset) return;
  form.dataset.uiBusy = "";
  clearReplies(form);
  try {
    const address = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    // The key lasts until the form succeeds or is edited, so sending it again after a lost reply repeats nothing.
    form.dataset.uiKey ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
    const body = new URLSearchParams([...new FormData(form), ["key", form.dataset.uiKey]]);
    // A long text that was not touched would only count against the limit on a form's size.
    for (const text of form.querySelectorAll("[data-if-changed]")) if (text.value === text.defaultValue) body.delete(text.name);
    const done = await (await call(address, { method: "POST", body })).json();
    delete form.dataset.uiKey;
    if (done.location) return location.assign(done.location);
    form.closest("dialog")?.close();
    if ("reset" in form.dataset) form.reset();
    const output = form.querySelector("output");
    if (output) output.textContent = done.notice;
    else if (done.notice) toast(done.notice);
    // A page that is too costly to keep live still has to show what was just done.
    if (document.querySelector("[data-reloads]")) location.reload();
    refresh();
  } catch (problem) {
    showProblem(form, { detail: "the reply was cut short", ...problem });
  } finally {
    delete form.dataset.uiBusy;
  }
});

on("input", "form[method=post]", (form) => {
  delete form.dataset.uiKey;
  clearReplies(form);
});

// Typing into a field picks the radio button that it belongs to.
on("input", "[data-chooses]", (field) => {
  field.form.querySelector(`[type=radio][value=${field.dataset.chooses}]`).checked = true;
});

// Dialogs

on("click", "[data-dialog]", async (button) => {
  try {
    const reply = await call(button.dataset.dialog);
    const dialog = parse(await reply.text()).querySelector("dialog");
    if (document.querySelector("dialog[open]")) return; // a double click
    document.body.append(dialog);
    dialog.addEventListener("close", () => dialog.remove());
    dialog.showModal();
  } catch (problem) {
    toast(problem.detail, "bad");
  }
});

on("click", "[data-close]", (button) => button.closest("dialog").close());

// Filters

function filter(form) {
  // Two forms on a page are two ways to choose, so one empties the other.
  for (const other of document.querySelectorAll("form[data-filter]")) {
    if (other !== form) other.elements[0].value = "";
  }
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
  show(location.pathname + (query.size ? `?${query}` : ""));
}

let typing;
on("input", "form[data-filter='']", (form) => {
  clearTimeout(typing);
  typing = setTimeout(() => filter(form), 200);
});

on("submit", "form[data-filter]", (form, event) => {
  event.preventDefault();
  filter(form);
});

on("click", "a[data-in-place]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.defaultPrevented) return;
  event.preventDefault();
  show(link.getAttribute("href")); // In SVG, the property is no string.
});

on("keydown", "a[data-in-place][role=button]", (link, event) => {
  if (event.key !== " ") return;
  event.preventDefault();
  show(link.getAttribute("href"));
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  search.focus();
});

// Small comforts

on("click", "[data-copy]", async (button) => {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  // Plain HTTP has no clipboard: there the selection is all that can be done.
  await navigator.clipboard?.writeText(text.textContent).then(() => toast("Copied"));
});

on("click", "[data-theme-switch]", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Choosing the system's theme goes back to following it.
  root.dataset.theme = chosen === system ? "" : chosen;
  document.cookie = `heddle_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});
