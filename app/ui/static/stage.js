// Explore's large picture. A slider's pictures are fetched ahead as one strip, so a drag blends the two nearest and
// waits for no network. When it pauses, the true picture takes their place.

const HOVER = 120; // milliseconds on a slider that count as the wish to drag it
const REST = 120; // and those without a move that count as a pause
const STRIPS = 6; // that are remembered
const picture = one(".stage .picture");
const canvas = one(".stage canvas");
const strips = new Map();
let hovered = null;
let hovering = 0;
let resting = 0;

/** All that Python needs to draw the edit that is shown. */
function position() {
  const { option, start, key, view, part } = loaded;
  return { save: option.save, code: start.code, part, closeup: view === "photo" ? start.closeup : null, ...editAt(key) };
}

const scene = () => `${loaded.option.save} ${loaded.key} ${loaded.view}`;

/** Names the picture for the state; or, without one slider's move, that slider's strip. */
function pictureKey(slider) {
  const { moves, variation } = editAt(loaded.key);
  const others = Object.entries(moves).filter(([key]) => key !== slider?.dataset.key);
  return JSON.stringify([scene(), others.sort(), variation, slider?.dataset.key]);
}

function showPicture(src, key) {
  Object.assign(picture, { src, key, scene: scene() });
  const uncover = () => {
    if (picture.key !== pictureKey()) return;
    canvas.hidden = true;
    picture.ariaBusy = "false";
  };
  picture.decode().then(uncover, uncover);
}

const followPicture = follower(() => {
  const [key, asked] = [pictureKey(), scene()];
  return picture.key !== key && !resting && (async () => {
    const reply = await ask("draw", position());
    if (asked === scene() && picture.key !== pictureKey()) showPicture(reply.picture, key);
  });
});

/** The values that a strip has pictures for: evenly spaced on each side of the resting place, which is one of them. */
function stops(slider) {
  const { strip, view, refits, part } = loaded;
  const count = "state" in slider.dataset ? strip.learned : view === "photo" || (refits && !part) ? strip.costly : strip.usual;
  const rest = restOf(slider);
  const side = (end) => {
    const steps = Math.ceil(((count - 1) * Math.abs(end - rest)) / (slider.max - slider.min || 1) - 1e-3);
    return Array.from({ length: steps }, (_, step) => rest + ((step + 1) / steps) * (end - rest));
  };
  return [...side(Number(slider.min)).reverse(), rest, ...side(Number(slider.max))];
}

const followStrip = follower(() => {
  const slider = hovered?.isConnected && hovered;
  const key = slider && pictureKey(slider);
  return slider && !strips.has(key) && (async () => {
    const values = stops(slider);
    const fields = { ...position(), slider: slider.dataset.key, amounts: values.map((value) => amountAt(slider, value)) };
    try {
      const image = await createImageBitmap(await (await fetch((await ask("strip", fields)).picture)).blob());
      strips.set(key, { values, image });
      if (strips.size > STRIPS) strips.delete(strips.keys().next().value);
    } catch {
      hovered = null; // the drag asks for each picture instead, and says what is wrong
    }
  });
});

function blend({ values, image }, value) {
  const [side, brush] = [image.width, canvas.getContext("2d")];
  const low = Math.max(0, Math.min(values.length - 2, values.findLastIndex((each) => each <= value)));
  set(canvas, { width: side, height: side, hidden: false });
  brush.globalAlpha = 1;
  brush.drawImage(image, 0, side * low, side, side, 0, 0, side, side);
  brush.globalAlpha = Math.max(0, Math.min(1, (value - values[low]) / (values[low + 1] - values[low]) || 0));
  brush.drawImage(image, 0, side * (low + 1), side, side, 0, 0, side, side);
  canvas.dataset.value = value;
}

function drawStage() {
  const { start, view } = loaded;
  const [key, original] = [pictureKey(), start.closeup ?? start.thumbnail];
  if (one(".original").shows !== original) one(".original").src = one(".original").shows = original;
  if (picture.wanted === key) return followPicture();
  set(picture, { wanted: key, ariaBusy: "true" });
  clearTimeout(resting);
  resting = 0;
  const strip = moving?.isConnected && strips.get(pictureKey(moving));
  if (!isEdited(loaded.key) && view === (start.closeup ? "photo" : "drawing")) showPicture(original, key);
  else if (picture.key === key) showPicture(picture.src, key);
  else if (strip && picture.scene === scene()) {
    blend(strip, moving.valueAsNumber);
    resting = setTimeout(() => ((resting = 0), followPicture()), REST);
  } else {
    set(canvas, { hidden: true });
    if (picture.scene !== scene()) showPicture(original, null);
    followPicture();
  }
}

const fetchAhead = (slider) => state === shown && ((hovered = slider), followStrip());
on("pointerdown", SLIDER, (slider, event) => event.pointerType !== "touch" && fetchAhead(slider));
on("pointermove", SLIDER, (slider) => finger?.does === "drag" && fetchAhead(slider));
on("pointerover", SLIDER, (slider, event) => {
  if (event.pointerType !== "touch") hovering = setTimeout(() => fetchAhead(slider), HOVER);
});
on("pointerout", SLIDER, (_, event) => {
  clearTimeout(hovering);
  if (!event.buttons) hovered = null;
});
