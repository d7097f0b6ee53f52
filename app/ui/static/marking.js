// Marking a face that the finder missed, by its two eyes. Points are [x, y] in the pixels of the upright photo.

const ZOOMS = [1, 2, 4];
const FACE_WIDTH = 2.4; // in distances between the eyes
const dialog = one(".marking");
const markedPhoto = one(".marking .photo");
const eyeMarks = all(".marking .eye");
let marking = null; // the `picture` and its `size`; the `eyes`, and which is `next`; whether it is `turned` over; the `zoom`

/** From left to right on the upright face. The face is taken to be the way up that is nearer to the photo's own. */
function orderedEyes() {
  const eyes = marking.eyes.toSorted((one, other) => one[0] - other[0]);
  return marking.turned ? eyes.toReversed() : eyes;
}

function drawMarking() {
  const { size: [width, height], eyes, next, zoom } = marking;
  const placed = ([x, y]) => ({ left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` });
  markedPhoto.style.setProperty("--wide", width / height);
  markedPhoto.style.setProperty("--zoom", zoom);
  eyeMarks.forEach((mark, number) => Object.assign(mark.style, placed(eyes[number])));
  const [[leftX, leftY], [rightX, rightY]] = orderedEyes();
  const distance = Math.hypot(rightX - leftX, rightY - leftY);
  const outline = one(".marking .outline");
  Object.assign(outline.style, placed([(leftX + rightX) / 2, (leftY + rightY) / 2]), {
    width: `${(100 * FACE_WIDTH * distance) / width}%`,
    rotate: `${Math.atan2(rightY - leftY, rightX - leftX)}rad`,
  });
  outline.hidden = eyeMarks[1].hidden = next === 1; // between the two clicks
  enable("use-marks", next === 0 && distance > 0);
}

function moveEye(number, point) {
  marking.eyes[number] = point.map((place, axis) => Math.min(marking.size[axis], Math.max(0, place)));
  drawMarking();
}

function pointAt({ clientX, clientY }) {
  const box = markedPhoto.getBoundingClientRect();
  const scale = marking.size[0] / box.width;
  return [scale * (clientX - box.left), scale * (clientY - box.top)];
}

async function startMarking() {
  const { picture } = shown;
  const { picture: preview, size } = await askAbout(picture, "preview", { save: loaded.option.save });
  if (picture !== state.picture) return;
  const [width, height] = size;
  const reach = 0.06 * Math.min(width, height);
  const eyes = [-reach, reach].map((across) => [width / 2 + across, 0.45 * height]);
  marking = { picture, size, eyes, next: 0, turned: false, zoom: 1 };
  one(".marking img").src = preview;
  drawMarking();
  dialog.showModal();
}

onAction("mark", () => attempt(startMarking));
on("click", ".marking img", (_, event) => {
  const number = marking.next;
  marking.next = 1 - number;
  moveEye(number, pointAt(event));
});
on("pointerdown", ".marking .eye", (mark, event) => mark.setPointerCapture(event.pointerId));
on("pointermove", ".marking .eye", (mark, event) => {
  if (mark.hasPointerCapture(event.pointerId)) moveEye(eyeMarks.indexOf(mark), pointAt(event));
});
on("keydown", ".marking .eye", (mark, event) => {
  const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!way) return;
  event.preventDefault();
  const number = eyeMarks.indexOf(mark);
  const step = Math.max(...marking.size) / (200 * marking.zoom);
  moveEye(number, marking.eyes[number].map((place, axis) => place + step * way[axis]));
});
onAction("zoom", () => {
  marking.zoom = ZOOMS[(ZOOMS.indexOf(marking.zoom) + 1) % ZOOMS.length];
  drawMarking();
  eyeMarks[0].scrollIntoView({ block: "center", inline: "center" });
});
onAction("turn-over", () => {
  marking.turned = !marking.turned;
  drawMarking();
});
onAction("cancel-marks", () => dialog.close());
onAction("use-marks", () => {
  const { picture } = marking;
  dialog.close();
  if (picture !== shown.picture) return;
  const eyes = orderedEyes().flat().map((place) => Math.round(10 * place) / 10);
  const marks = { ...state.marks, [picture.id]: [...(state.marks[picture.id] ?? []), eyes] };
  choosePicture(picture, { marks, face: loaded.starts.length - 1, findFace: true, view: null });
});
