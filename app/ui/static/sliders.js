// Explore's sliders, and the picture that follows them. The code lives here, and Python only decodes it.

const picture = one(".stage .picture");
const decoder = () => one("input[name=decoder]:checked")?.value ?? "";

let base = []; // the code that Reset returns to
let code = [];
let amounts = []; // one for each attribute
let kept = [1]; // the share of the detail, for a model that has a map of it

const position = () => ({ save: named.save, base, code, amounts, kept, part: decoder() });

// One request is in flight at a time, and the next takes the newest position. So a slow server drops frames instead
// of falling behind, and the last frame is always the final position.
let drawing = false;
let stale = false;
let resting = 0; // the timer that asks for the true picture when a drag pauses
let blends = 0;

/** Follow a slider: at once from its strip, if that has come, and otherwise by asking. */
function track(slider) {
  const frame = blended(slider);
  if (!frame) return draw();
  blends += 1;
  stale = false;
  picture.src = frame;
  picture.ariaBusy = "true";
  clearTimeout(resting);
  resting = setTimeout(draw, 80);
}

async function draw() {
  clearTimeout(resting);
  resting = 0;
  stale = true;
  if (drawing) return;
  drawing = true;
  picture.ariaBusy = "true";
  while (stale) {
    stale = false;
    const [asked, before] = [position(), blends];
    try {
      const reply = await ask("draw", asked);
      if (asked.save === named.save && before === blends) picture.src = reply.picture;
      if (picture.classList.contains("behind")) complain("");
      picture.classList.remove("behind");
    } catch (error) {
      complain(error.message);
      picture.classList.add("behind"); // it is not what the sliders say
      if (error.unanswered) stale = await pause(1000).then(() => true);
    }
  }
  drawing = false;
  picture.ariaBusy = String(Boolean(resting));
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
  track(slider);
}

/** Put the sliders at rest, or where they were in `edit`, which `changes` gave. */
function reset(edit) {
  strip = null;
  code = base.map((value, index) => value + (edit?.steps[index] ?? 0));
  amounts = all("[data-direction]").map((_, number) => edit?.amounts[number] ?? 0);
  kept = edit?.kept ?? [1];
  for (const slider of all("input[type=range]")) {
    const [values, at, rest] = home(slider);
    if (values === code) {
      // An unusual picture may lie outside the usual range.
      slider.min = Math.min(slider.dataset.low, rest, values[at]);
      slider.max = Math.max(slider.dataset.high, rest, values[at]);
    }
    slider.value = values[at];
    label(slider);
  }
  draw();
}

const changes = () => ({ steps: code.map((value, index) => value - base[index]), amounts, kept });

/** A part's own decoder does not read the other parts' sliders. */
function dimUnused() {
  for (const group of all("[data-part]")) group.inert = Boolean(decoder()) && group.dataset.part !== decoder();
}

/** Fetch the small pictures of the sliders that are unfolded, a few at a time, so that no drag waits long. */
async function showEnds() {
  const wanted = all("[data-ends]:not(.asked)").filter((each) => !each.closest("details:not([open])"));
  wanted.forEach((each) => each.classList.add("asked"));
  while (wanted.length && wanted[0].isConnected) {
    const some = wanted.splice(0, 8);
    const reply = await ask("ends", { save: named.save, indices: some.map((each) => Number(each.dataset.ends)) }).catch(() => null);
    some.forEach((each, row) => {
      if (!reply) return each.classList.remove("asked");
      each.querySelectorAll("img").forEach((image, end) => (image.src = reply.pictures[2 * row + end]));
    });
  }
}

on("input", "input[type=range]", (slider) => move(slider, slider.valueAsNumber));
on("dblclick", "input[type=range]", (slider) => {
  const [, , rest] = home(slider);
  slider.value = rest;
  move(slider, rest);
});
on("change", "input[name=decoder]", () => {
  strip = null;
  dimUnused();
  draw();
});
element.addEventListener("toggle", showEnds, true);
