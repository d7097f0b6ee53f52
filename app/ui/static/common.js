// Runs before each tab's script. Gradio supplies `element`, the tab's root, and `server`, its Python functions.

const one = (selector) => element.querySelector(selector);
const all = (selector) => [...element.querySelectorAll(selector)];
const menu = one("select[name=model]");
const faceSwitch = one("input[name=face]");

/** Call a Python function. Throws an Error whose message is meant for the visitor. */
async function ask(name, fields, file) {
  const reply = await server[name](file ? { binary: true, data: { ...fields, file } } : fields);
  if (!reply) throw new Error("The app did not answer. Check that it is still running, and try again.");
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
  one(".icp").ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    complain(error.message);
  } finally {
    waiting -= 1;
    one(".icp").ariaBusy = String(waiting > 0);
  }
}

/** Put a reply's markup, which Python has escaped, in place. Slots in `keep` stay, and so keep the focus. */
function fill(reply, keep = []) {
  for (const [name, html] of Object.entries(reply.slots)) {
    if (!keep.includes(name)) one(`[data-slot=${name}]`).innerHTML = html;
  }
  if (faceSwitch) faceSwitch.parentElement.hidden = !reply.faces;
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

/** Hand `use` each file that is chosen, dropped or pasted. */
function onFile(use) {
  const field = one("input[type=file]");
  if (!field) return;
  const take = (file) => {
    if (!file) return;
    try {
      checkSize(file);
    } catch (error) {
      return complain(error.message);
    }
    use(file);
  };
  field.addEventListener("change", () => {
    take(field.files[0]);
    field.value = ""; // or the same file could not be chosen twice
  });
  onDropOrPaste((_, files) => take(files[0]));
}

/** If the tab shows a download's progress, keep that current, and call `done` when the download ends. */
async function follow(fields, done) {
  const meter = one("progress");
  while (meter?.isConnected) {
    await new Promise((resolve) => setTimeout(resolve, 400));
    const reply = await ask("progress", fields).catch(() => ({}));
    if (!meter.isConnected) return;
    if (!reply.running) return done();
    meter.value = reply.share;
  }
}

element.addEventListener("click", (event) => event.target.matches(".alert") && complain(""));
