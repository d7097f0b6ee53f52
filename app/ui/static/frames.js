// A slider's pictures, fetched ahead as one strip. A drag then blends the two nearest, and waits for no network.

const HOVER = 120; // milliseconds on a slider that count as the wish to drag it
const canvas = document.createElement("canvas");
const brush = canvas.getContext("2d", { willReadFrequently: true });
let strip = null; // its `slider`, and its `image` once that has come. Any other change makes it void
let hovering = 0;

/** The position with `slider` at `value`, and everything else as it is. */
function positionAt(slider, value) {
  const [values, at] = home(slider);
  const now = values[at];
  values[at] = value;
  const found = structuredClone(position());
  values[at] = now;
  return found;
}

async function fetchAhead(slider) {
  if (strip?.slider === slider || !slider.isConnected) return;
  const mine = (strip = { slider });
  const [from, to] = [slider.min, slider.max].map((end) => positionAt(slider, Number(end)));
  try {
    const { picture: uri } = await ask("strip", { ...from, to });
    mine.image = await createImageBitmap(await (await fetch(uri)).blob());
  } catch {
    mine.slider = null; // the drag asks for each picture instead, and says what is wrong
  }
}

/** The picture at the slider's value, if the strip has it. */
function blended(slider) {
  if (strip?.slider !== slider) strip = null;
  if (!strip?.image) return null;
  const { width: side, height: length } = strip.image;
  const place = ((slider.value - slider.min) / (slider.max - slider.min || 1)) * (length / side - 1);
  if (canvas.width !== side || canvas.height !== side) canvas.width = canvas.height = side;
  brush.globalAlpha = 1;
  brush.drawImage(strip.image, 0, -side * Math.floor(place));
  brush.globalAlpha = place % 1;
  brush.drawImage(strip.image, 0, -side * Math.ceil(place));
  return canvas.toDataURL("image/jpeg", 1);
}

on("pointerdown", "input[type=range]", fetchAhead);
on("pointerover", "input[type=range]", (slider) => (hovering = setTimeout(() => fetchAhead(slider), HOVER)));
on("pointerout", "input[type=range]", () => clearTimeout(hovering));
