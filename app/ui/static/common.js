// Runs before each tab's script. Gradio supplies `element`, `trigger`, and `server`, the tab's Python functions.

const one = (selector) => element.querySelector(selector);
const all = (selector) => [...element.querySelectorAll(selector)];
const root = one(".icp");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const faceSwitch = one("input[name=face]");

/** Call a Python function. Throws an Error whose message is meant for the visitor. */
async function ask(name, fields, file) {
  const sent = file ? { binary: true, data: { fields: JSON.stringify(fields), file } } : fields;
  const reply = await server[name](sent).catch(() => null);
  if (!reply) throw Object.assign(new Error("The app did not answer. Check that it is still running."), { unanswered: true });
  if (reply.error) throw new Error(reply.error);
  return reply;
}

function complain(message) {
  one(".alert").textContent = message;
  one(".alert").hidden = !message;
}

let waiting = 0;

/** Do `work` with the tab marked as busy, and show what goes wrong. */
async function attempt(work) {
  complain("");
  waiting += 1;
  root.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    complain(error.message);
  } finally {
    waiting -= 1;
    root.ariaBusy = String(waiting > 0);
  }
}

let turn = 0;

/** Hand `use` what `load` gives, or call `failed`, unless the visitor has chosen something else since. */
function latest(load, use, failed) {
  const mine = ++turn;
  attempt(async () => {
    try {
      const loaded = await load();
      if (mine === turn) use(loaded);
    } catch (error) {
      if (mine !== turn) return;
      failed?.();
      throw error;
    }
  });
}

async function download(name, uri) {
  const href = URL.createObjectURL(await (await fetch(uri)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Put a reply's markup, which Python has escaped, in place. Slots in `keep` stay, and so keep the focus. */
function fill(reply, keep = []) {
  for (const [name, html] of Object.entries(reply.slots)) {
    if (!keep.includes(name)) all(`[data-slot=${name}]`).forEach((slot) => (slot.innerHTML = html));
  }
  if ("findsFaces" in reply) faceSwitch.parentElement.hidden = !reply.findsFaces;
}

function on(type, selector, listener) {
  element.addEventListener(type, (event) => {
    const target = event.target.closest(selector);
    if (target) listener(target);
  });
}

function checkSize(file) {
  const limit = Number(one("input[type=file]").dataset.limit);
  if (file.size <= limit) return;
  throw new Error(`Cannot read ${file.name}: it is larger than the limit of ${limit / 1e6} MB. Scale it down first.`);
}

/** While the tab is in view, hand `use` the element and the files of each drop or paste. */
function onDropOrPaste(use) {
  const inView = (type, listener) =>
    document.addEventListener(type, (event) => element.offsetParent && listener(event));
  inView("dragover", (event) => event.preventDefault());
  inView("drop", (event) => {
    event.preventDefault();
    use(event.target, [...event.dataTransfer.files]);
  });
  inView("paste", (event) => use(event.target, [...event.clipboardData.files]));
}

/** Hand `use` each file that is chosen, dropped or pasted, and the element where that happened. */
function onFile(use) {
  if (!one("input[type=file]")) return;
  const take = (place, [file]) => {
    if (!file) return;
    try {
      checkSize(file);
    } catch (error) {
      return complain(error.message);
    }
    use(file, place);
  };
  on("change", "input[type=file]", (field) => {
    take(field, field.files);
    field.value = ""; // or the same file could not be chosen twice
  });
  onDropOrPaste(take);
}

/** If the tab shows a download's progress, keep that current, and call `done` when the download ends. */
async function follow(fields, done) {
  const meter = one("progress");
  while (meter?.isConnected) {
    await pause(400);
    const reply = await ask("progress", fields).catch(() => ({}));
    if (!meter.isConnected) return;
    if (!reply.running) return done();
    meter.value = reply.share;
  }
}

element.addEventListener("click", (event) => event.target.matches(".alert") && complain(""));
