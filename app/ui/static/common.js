// Runs before each tab's scripts, which all share one scope. Gradio supplies `element`.

const one = (selector) => element.querySelector(selector);
const all = (selector) => [...element.querySelectorAll(selector)];
const root = one(".icp");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const make = (name, properties) => Object.assign(document.createElement(name), properties);
const inView = () => Boolean(element.offsetParent);

/** Set only what differs, since a drag draws the page many times a second. */
function set(target, properties) {
  for (const [name, value] of Object.entries(properties)) if (target[name] !== value) target[name] = value;
}

/** A button that is `disabled` would drop the keyboard's focus. */
const enable = (action, yes) => all(`[data-action=${action}]`).forEach((each) => set(each, { ariaDisabled: String(!yes) }));

function on(type, selector, listener) {
  element.addEventListener(type, (event) => {
    const target = event.target.closest(selector);
    if (target && target.ariaDisabled !== "true") listener(target, event);
  });
}

const onAction = (action, listener) => on("click", `[data-action=${action}]`, listener);
const complain = (message) => set(one(".alert"), { textContent: message, hidden: !message });

/** Put markup, which Python has escaped, in place. A slot that already has it stays, and so keeps the focus. */
function fill(slots) {
  for (const [name, html] of Object.entries(slots)) {
    const slot = one(`[data-slot=${name}]`);
    if (slot && slot.filledWith !== html) slot.innerHTML = slot.filledWith = html;
  }
}

async function download(name, uri) {
  const href = URL.createObjectURL(await (await fetch(uri)).blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

let takeFiles = null;

/** Hand `use` the files that are chosen, dropped or pasted while the tab is in view, and the element where. */
function onFiles(use) {
  if (!one("input[type=file], template")) return;
  takeFiles = (files, place) => files.length && use([...files], place);
  const listen = (type, listener) => document.addEventListener(type, (event) => inView() && listener(event));
  on("change", "input[type=file]", (field) => {
    takeFiles(field.files, field);
    field.value = ""; // or the same file could not be chosen twice
  });
  listen("dragover", (event) => event.preventDefault());
  listen("drop", (event) => {
    event.preventDefault();
    takeFiles(event.dataTransfer.files, event.target);
  });
  listen("paste", (event) => takeFiles(event.clipboardData.files, event.target));
}

const closePopups = (except) => all(".popup[open]").forEach((each) => (each.open = each.contains(except)));
document.addEventListener("pointerdown", (event) => closePopups(event.target));
element.addEventListener("focusin", (event) => closePopups(event.target));
on("keydown", ".popup", (popup, event) => {
  if (event.key !== "Escape") return;
  popup.open = false;
  popup.firstElementChild.focus();
});
on("click", ".alert", () => complain(""));
