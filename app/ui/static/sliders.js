// Explore's sliders. An edit has `moves`, which say how far each slider is from where its picture rests.

const UNEDITED = { moves: {}, variation: 0 };
const SLIDER = "input[type=range]";
const THUMB = 16; // pixels
const SLOP = 8; // pixels that a finger moves before it has a direction
const editAt = (key) => shown.edits[key] ?? UNEDITED;
const isEdited = (key) => Object.keys(editAt(key).moves).length > 0;
const restOf = (slider) => loaded.start.rests[slider.dataset.key];
let moving = null; // the slider that the visitor last moved

/** An attribute's slider shows a state from −1 to 1, and its amount is the share of the way that was left to the end. */
const wayLeft = (slider, towards) => ("state" in slider.dataset ? 1 - Math.sign(towards) * restOf(slider) : 1);

function amountAt(slider, value) {
  const distance = value - restOf(slider);
  return Math.abs(distance) < 1e-6 ? 0 : distance / wayLeft(slider, distance);
}

/** A photo keeps its own detail, so that slider shows only in a drawing. */
const needsDrawing = (slider) => slider?.dataset.key === "detail" && loaded.view === "photo";

function edit(choices, slider) {
  if (state !== shown) return;
  const edits = { ...state.edits, [loaded.key]: { ...editAt(loaded.key), ...choices } };
  change({ edits, view: needsDrawing(slider) ? "drawing" : state.view }, slider);
}

function move(slider, value) {
  const { [slider.dataset.key]: before = 0, ...moves } = editAt(loaded.key).moves;
  const amount = amountAt(slider, Math.min(slider.max, Math.max(slider.min, value)));
  slider.drawn = null;
  moving = slider;
  if (amount !== before) edit({ moves: amount ? { ...moves, [slider.dataset.key]: amount } : moves }, slider);
}

/** Place the thumb, write the value, and colour the track from the resting place to the thumb. */
function drawSlider(slider) {
  const { key, low, high } = slider.dataset;
  const [rest, amount] = [restOf(slider), editAt(loaded.key).moves[key] ?? 0];
  if (slider.drawn === `${rest} ${amount}`) return;
  slider.drawn = `${rest} ${amount}`;
  const value = rest + amount * wayLeft(slider, amount);
  const [min, max] = [Math.min(low, rest, value), Math.max(high, rest, value)]; // an unusual picture lies outside
  set(slider, { min: String(min), max: String(max), value: String(value) });
  const share = (place) => `${(100 * (place - min)) / (max - min || 1)}%`;
  const text = "state" in slider.dataset ? `${Math.round(50 + 50 * value)}%` : value.toFixed(2);
  slider.previousElementSibling.textContent = slider.ariaValueText = text;
  slider.style.setProperty("--from", share(Math.min(rest, value)));
  slider.style.setProperty("--to", share(Math.max(rest, value)));
}

function drawSliders() {
  all(SLIDER).forEach(drawSlider);
  for (const card of all("[data-part]")) {
    const unused = Boolean(loaded.part) && card.dataset.part !== loaded.part;
    set(card.querySelector(".group"), { inert: unused });
    set(card.querySelector(".unused"), { hidden: !unused });
  }
  all(".on-photo").forEach((note) => set(note, { hidden: loaded.view !== "photo" }));
  enable("another", !loaded.part && Object.keys(editAt(loaded.key).moves).some((key) => key.startsWith("attribute:")));
  enable("reset", isEdited(loaded.key));
  followEnds();
}

/** The small pictures of the sliders that are unfolded come a few at a time, so that no drag waits long. */
const followEnds = follower(() => {
  const some = all("[data-ends]:not(.drawn)").filter((each) => !each.closest("details:not([open])")).slice(0, 6);
  return some.length && (async () => {
    const indices = some.map((each) => Number(each.dataset.ends));
    const { pictures } = await ask("ends", { save: loaded.option.save, indices });
    some.flatMap((each) => [...each.querySelectorAll("img")]).forEach((image, number) => (image.src = pictures[number]));
    some.forEach((each) => each.classList.add("drawn"));
  });
});

// A browser moves a slider to where a finger lands, even if the finger goes on to scroll. So while one is down the
// browser's values are ignored, and the slider follows only a tap, or a move that starts sideways.
let finger = null;

function followFinger(slider, { clientX }) {
  const { left, width } = slider.getBoundingClientRect();
  move(slider, Number(slider.min) + ((clientX - left - THUMB / 2) / (width - THUMB)) * (slider.max - slider.min));
}

on("pointerdown", SLIDER, (slider, event) => {
  if (slider !== moving || event.timeStamp - slider.pressed > 500) gesture = null; // a double click is one step
  slider.pressed = event.timeStamp;
  finger = event.pointerType === "touch" ? { x: event.clientX, y: event.clientY, does: "tap" } : null;
});
on("pointermove", SLIDER, (slider, event) => {
  if (!finger) return;
  const [across, down] = [Math.abs(event.clientX - finger.x), Math.abs(event.clientY - finger.y)];
  if (finger.does === "tap" && Math.max(across, down) > SLOP) finger.does = across > down ? "drag" : "scroll";
  if (finger.does === "drag") followFinger(slider, event);
});
on("pointerup", SLIDER, (slider, event) => finger?.does === "tap" && followFinger(slider, event));
for (const type of ["touchend", "touchcancel"]) on(type, SLIDER, () => (finger = null));
on("input", SLIDER, (slider) => {
  if (!finger && state === shown) return move(slider, slider.valueAsNumber);
  slider.drawn = null;
  drawSlider(slider);
});
on("keydown", SLIDER, (slider, event) => {
  const way = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
  if (!way) return;
  event.preventDefault(); // browsers differ on the size of a step, from a hundredth of the range to half of it
  move(slider, slider.valueAsNumber + (way * (slider.max - slider.min)) / 20);
});
on("dblclick", SLIDER, (slider) => move(slider, restOf(slider)));
onAction("reset", () => edit(UNEDITED));
onAction("another", () => edit({ variation: editAt(loaded.key).variation + 1 }));
element.addEventListener("toggle", () => loaded && followEnds(), true);
