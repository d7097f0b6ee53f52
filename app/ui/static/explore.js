// Explore: the code lives here, and Python only decodes it.

const picture = one(".stage .picture");
const chosen = (name) => one(`input[name=${name}]:checked`)?.value ?? "";

let model = null; // Python's reply to open_model, with the model's number
let base = []; // the code that Reset returns to
let code = [];
let amounts = []; // one for each attribute
let kept = [1]; // the share of the detail, for a model that has a map of it
let lastFile = null;
let turn = 0;

const request = () => ({ model: model.number, base, code, amounts, kept, part: chosen("decoder") });

// One request is in flight at a time, and the next takes the newest position. So a slow server drops frames instead
// of falling behind, and the last frame is always the final position.
let drawing = false;
let stale = false;

async function draw() {
  stale = true;
  if (drawing) return;
  drawing = true;
  picture.ariaBusy = "true";
  while (stale) {
    stale = false;
    try {
      picture.src = (await ask("draw", request())).picture;
    } catch (error) {
      complain(error.message);
    }
  }
  drawing = false;
  picture.ariaBusy = "false";
}

/** Where a slider's value is kept, and what it is at rest. */
function home(slider) {
  const { index, direction } = slider.dataset;
  if ("detail" in slider.dataset) return [kept, 0, 1];
  return index === undefined ? [amounts, direction, 0] : [code, index, base[index]];
}

/** Write the value, and colour the track from the slider's resting place to its thumb. */
function label(slider) {
  const [values, at, rest] = home(slider);
  const share = (value) => `${(100 * (value - slider.min)) / (slider.max - slider.min || 1)}%`;
  slider.previousElementSibling.textContent = slider.ariaValueText = values[at].toFixed(2);
  slider.style.setProperty("--from", share(Math.min(rest, values[at])));
  slider.style.setProperty("--to", share(Math.max(rest, values[at])));
}

function move(slider, value) {
  const [values, at] = home(slider);
  values[at] = value;
  label(slider);
  draw();
}

function placeSliders() {
  for (const slider of all("input[type=range]")) {
    const [values, at, rest] = home(slider);
    if (values === code) {
      // An unusual picture may lie outside the usual range.
      slider.min = Math.min(slider.dataset.low, rest);
      slider.max = Math.max(slider.dataset.high, rest);
    }
    slider.value = values[at];
    label(slider);
  }
  draw();
}

function reset() {
  code = [...base];
  amounts = all("[data-direction]").map(() => 0);
  kept = [1];
  placeSliders();
}

/** Start from `source`: all of it, or one part with the rest left as it is. */
function take(source, part = chosen("target")) {
  const taken = (name) => !part || name === part;
  const merge = (old) => source.code.map((value, index) => (taken(model.parts[index]) ? value : old[index]));
  base = merge(base);
  code = merge(code);
  for (const image of all("[data-origin]")) if (taken(image.dataset.origin)) image.src = source.picture;
  all("[data-example]").forEach((button, number) => (button.ariaPressed = String(source === model.examples[number])));
  for (const note of all("[data-lacking]")) note.hidden = base.slice(model.detail).some(Boolean);
  one("[role=status]").textContent = source.note ?? "";
  if (part) placeSliders();
  else reset();
}

/** Use the reply to a slow call, unless the visitor has chosen something else since. */
function latest(name, fields, file, use) {
  const mine = ++turn;
  attempt(async () => {
    const reply = await ask(name, fields, file);
    if (mine === turn) use(reply);
  });
}

/** A part's own decoder does not read the other parts' sliders. */
function dimUnused() {
  const part = chosen("decoder");
  for (const group of all("[data-part]")) group.inert = Boolean(part) && group.dataset.part !== part;
}

function openModel() {
  const number = menu.value;
  model &&= { ...model, leaving: true };
  latest("open_model", { model: number }, null, (reply) => {
    model = { ...reply, number };
    lastFile = null;
    fill(reply);
    dimUnused();
    take(model.examples[model.opening], "");
  });
}

const ready = () => model && !model.leaving;

function start(name, file = null) {
  if (!ready()) return;
  latest(name, { model: model.number, face: String(faceSwitch.checked) }, file, (reply) => {
    lastFile = file;
    take(reply);
  });
}

on("change", "select", openModel);
on("input", "input[type=range]", (slider) => move(slider, slider.valueAsNumber));
on("dblclick", "input[type=range]", (slider) => {
  const [, , rest] = home(slider);
  slider.value = rest;
  move(slider, rest);
});
on("change", "input[name=decoder]", () => {
  dimUnused();
  draw();
});
on("change", "input[name=face]", () => lastFile && start("encode", lastFile));
on("click", "[data-example]", (button) => {
  if (!ready()) return;
  turn += 1;
  lastFile = null;
  complain("");
  take(model.examples[button.dataset.example]);
});
on("click", "[data-action=random]", () => start("sample"));
on("click", "[data-action=reset]", () => ready() && reset());
on("click", "[data-download]", (button) =>
  attempt(async () => {
    if (!ready()) return;
    const reply = await ask("traversal", { ...request(), kind: button.dataset.download });
    Object.assign(document.createElement("a"), { href: reply.content, download: reply.name }).click();
  }),
);
onFile((file) => start("encode", file));
openModel();
