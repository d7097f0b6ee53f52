// Explore's large picture. A slider's pictures are fetched ahead as one strip, so a drag blends the two nearest and
// waits for no network. When it pauses, the true picture takes their place. While the visitor only looks, the strips of
// the attributes are fetched, since those take longest.

const HOVER = 120; // milliseconds on a slider that count as the wish to drag it
const REST = 120; // and those without a move that count as a pause
const IDLE = 300; // and those after which the visitor is only looking
const AHEAD = 14; // strips that are fetched then
const STRIPS = AHEAD + 4; // that are remembered
const picture = one(".stage .picture");
const canvas = one(".stage canvas");
const strips = new Map();
let hovered = null;
let hovering = 0;
let resting = 0;
let idling = 0;
let idle = false;

/** All that Python needs to draw a start with its edit, as the screen shows it. By default, the one that is shown. */
function position({ start, key } = loaded) {
  const { option, part, showsPhotos } = loaded;
  return { save: option.save, code: start.code, part, closeup: showsPhotos ? start.closeup : null, ...editAt(key) };
}

const scene = () => `${loaded.option.save} ${loaded.key} ${loaded.view}`;

/** Names the picture for the state; or, without one slider's move, that slider's strip. */
function pictureKey(slider) {
  const { moves, variation } = editAt(loaded.key);
  const others = Object.entries(moves).filter(([key]) => key !== slider?.dataset.key);
  return JSON.stringify([scene(), others.sort(), variation, slider?.dataset.key]);
}

/** `declined` says, by a slider's key, why its edit was not made. */
function showPicture(src, key, declined = {}) {
  Object.assign(picture, { src, key, declined, scene: scene() });
  drawDeclined();
  const uncover = () => {
    if (picture.key !== pictureKey()) return;
    canvas.hidden = true;
    picture.ariaBusy = "false";
    clearTimeout(idling);
    idling = setTimeout(becomeIdle, IDLE);
  };
  picture.decode().then(uncover, uncover);
}

function drawDeclined() {
  for (const note of all("[data-declined]")) set(note, { textContent: picture.declined?.[note.dataset.declined] ?? "" });
}

function becomeIdle() {
  idle = true;
  followMix();
  followAhead();
}

const followPicture = follower(() => {
  const [key, asked] = [pictureKey(), scene()];
  return picture.key !== key && !resting && (async () => {
    const reply = await ask("draw", position());
    if (asked === scene() && picture.key !== pictureKey()) showPicture(reply.picture, key, reply.declined);
  });
});

/** One that is only fetched `ahead` may be put off by a busy server. */
async function fetchStrip(slider, ahead) {
  const key = pictureKey(slider);
  const range = { key: slider.dataset.key, low: Number(slider.min), rest: restOf(slider), high: Number(slider.max) };
  const { later, values, picture: sheet } = await ask("strip", { ...position(), slider: range, ahead });
  if (later) return pause(RETRY);
  strips.set(key, { values, image: await createImageBitmap(await (await fetch(sheet)).blob()) });
  if (strips.size > STRIPS) strips.delete(strips.keys().next().value);
}

const followStrip = follower(() => {
  const slider = hovered?.isConnected && hovered;
  // After a failure the drag asks for each picture instead, and says what is wrong.
  return slider && !strips.has(pictureKey(slider)) && (() => fetchStrip(slider, false).catch(() => (hovered = null)));
});

const followAhead = follower(() => {
  if (!idle || state !== shown || loaded.part || !inView() || document.hidden) return null;
  const likely = all("input[data-state]").filter((each) => !each.closest("details:not([open])")).slice(0, AHEAD);
  const slider = likely.find((each) => !strips.has(pictureKey(each)));
  return slider && (() => fetchStrip(slider, true).catch(() => (idle = false)));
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
  const [key, original] = [pictureKey(), start.original ?? start.thumbnail];
  if (one(".original").shows !== original) one(".original").src = one(".original").shows = original;
  drawDeclined();
  if (picture.wanted === key) {
    followPicture();
    followAhead();
    return;
  }
  set(picture, { wanted: key, ariaBusy: "true" });
  clearTimeout(resting);
  clearTimeout(idling);
  resting = 0;
  idle = false;
  const strip = moving?.isConnected && strips.get(pictureKey(moving));
  if (!isEdited(loaded.key) && view === (start.closeup ? "photo" : "drawing")) showPicture(original, key);
  else if (picture.key === key) showPicture(picture.src, key, picture.declined);
  else if (strip && picture.scene === scene()) {
    blend(strip, moving.valueAsNumber);
    resting = setTimeout(() => ((resting = 0), followPicture()), REST);
  } else {
    set(canvas, { hidden: true });
    if (picture.scene !== scene()) showPicture(original, null);
    followPicture();
  }
}

const fetchAhead = (slider) => state === shown && !needsDrawing(slider) && ((hovered = slider), followStrip());
on("pointerdown", SLIDER, (slider, event) => event.pointerType !== "touch" && fetchAhead(slider));
on("pointermove", SLIDER, (slider) => finger?.does === "drag" && fetchAhead(slider));
on("pointerover", SLIDER, (slider, event) => {
  if (event.pointerType !== "touch") hovering = setTimeout(() => fetchAhead(slider), HOVER);
});
on("pointerout", SLIDER, (_, event) => {
  clearTimeout(hovering);
  if (!event.buttons) hovered = null;
});
onReturn(followAhead);
document.addEventListener("visibilitychange", followAhead);
