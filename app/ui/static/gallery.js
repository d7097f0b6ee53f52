// Pictures to choose from. A picture has an `id`, and is an `example` by its number, an uploaded `file`, or made by the tab.

const uploads = []; // they are no part of the state, so that no undo takes one away
const faceSwitch = one("input[name=face]");
const example = (number) => ({ id: `example-${number}`, example: number });
/** It differs from those of earlier visits and of other windows. */
const pictureId = (kind) => `${kind}-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;

/** Keep each upload as a thumbnail, and make the `choices` that follow from it and from the element where it came. */
function onUpload(choices) {
  onFiles(([file, ...others], place) => {
    if (!state) return complain(`The page is still opening. Choose ${file.name} again in a moment.`);
    uploads.unshift({ id: pictureId("upload"), added: Date.now(), name: file.name, file });
    change(choices(uploads[0], place));
    if (others.length) complain(`Only ${file.name} was taken. This tab takes one picture at a time.`);
  });
}

/** Ask about an upload. Whatever the visitor has chosen since, it gets its thumbnail, or they hear why not. */
async function askAbout(upload, name, fields) {
  try {
    const reply = await ask(name, fields, { file: upload.file, patience: 2 * PATIENCE });
    // A chosen file only points at the disk, where it may be moved or changed.
    if (!upload.thumbnail) upload.file = new File([await upload.file.arrayBuffer()], upload.name);
    upload.thumbnail ??= reply.thumbnail;
    return reply;
  } catch (error) {
    if (error.gone || upload.thumbnail) throw error;
    if (error.unanswered) error.message += ` To try ${upload.name} again, click it among the pictures.`;
    else if (uploads.includes(upload)) uploads.splice(uploads.indexOf(upload), 1);
    complain(error.message);
    throw error;
  }
}

/** The picture for the model of `option`. A photo comes along, unless that model would make nonsense of it. */
const carried = (picture, option, old, otherwise) =>
  option.data === old?.data ? picture : picture.file && option.photos ? picture : example(otherwise);

/** Buttons are kept, and so is the focus. The group is one stop of the Tab key, and the arrow keys move within it. */
function drawThumbs(place, pictures, chosen) {
  const old = new Map([...place.children].map((button) => [button.picture.id, button]));
  const stop = pictures.find((each) => each.id === chosen) ?? pictures[0];
  pictures.forEach((picture, number) => {
    const button = old.get(picture.id) ?? make("button", { className: "thumb" });
    if (!old.delete(picture.id)) button.append(make("img", { alt: "" }));
    if (place.children[number] !== button) place.insertBefore(button, place.children[number] ?? null);
    const name = picture.edited ? `${picture.name}, edited` : picture.name;
    set(button, { picture, title: name, ariaLabel: name, ariaPressed: String(picture.id === chosen) });
    set(button, { tabIndex: picture === stop ? 0 : -1 });
    button.classList.toggle("edited", Boolean(picture.edited));
    if (picture.thumbnail && button.shows !== picture.thumbnail) button.firstChild.src = button.shows = picture.thumbnail;
  });
  old.forEach((button) => button.remove());
}

/** `faces` has a thumbnail of each, and perhaps whether it is `edited`. */
function drawFaces(faces, findsFaces, more = "") {
  set(faceSwitch, { checked: state.findFace });
  set(faceSwitch.parentElement, { hidden: !findsFaces });
  set(one(".faces"), { hidden: faces.length < 2 });
  set(one(".faces .note"), { textContent: `There are ${faces.length} faces. ${more}` });
  drawThumbs(one(".found"), faces.map((face, id) => ({ ...face, id, name: `Face ${id + 1}` })), state.face);
}

on("keydown", "[role=toolbar] .thumb", (button, event) => {
  const next = { ArrowLeft: button.previousElementSibling, ArrowRight: button.nextElementSibling }[event.key];
  if (next) event.preventDefault(), next.focus();
});
on("click", ".found .thumb", ({ picture }) => picture.id !== state.face && change({ face: picture.id }));
on("change", "input[name=face]", () => change({ findFace: faceSwitch.checked, face: 0 }));
