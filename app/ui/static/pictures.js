// Explore's pictures, and keeping them in the browser.
// Beside examples and uploads, a picture can be one that the model made: a random one by its `seed`, or a crossing by its
// `code`. It has a start for each of its faces. The state's `edits` has an edit for each model and start, and its `marks`
// the eyes of the faces that the visitor marked in each upload. Uploads from before it was `cleared` are gone.

const made = [];
const keyOf = (option, picture, start) => `${option.model} ${picture.id} ${start.face}`;
const isEditedPicture = ({ id }, model) => Object.keys(shown.edits).some((key) => key.startsWith(`${model} ${id} `) && isEdited(key));
const ownUploads = () => uploads.filter(({ added }) => added > state.cleared);
const ownMade = () => made.filter((each) => isEditedPicture(each, each.model) || [state.picture, state.second].includes(each));

/** A picture's `starts`, as this model sees it. */
function startsOf(picture, opened) {
  const { save } = opened.option;
  if ("example" in picture) return opened.examples[picture.example] ?? opened.examples[0];
  return once(`${save} ${picture.id}`, async () => {
    if (picture.file) return askAbout(picture, "encode", { save });
    const { seed, wishes, code } = picture;
    const reply = await (code ? ask("decode", { save, code }) : ask("sample", { save, seed, wishes }));
    picture.thumbnail = reply.thumbnail;
    return reply;
  });
}

const markedStart = (picture, eyes, save) => once(`${save} ${picture.id} ${eyes}`, () => askAbout(picture, "mark", { save, eyes }));

/** The start that these choices name. `faces` are those that the visitor can choose among, and `starts` are all. */
async function startOf({ picture, face = 0, findFace = true }, opened, marks) {
  const { starts: found, photo } = await startsOf(picture, opened);
  const eyes = opened.findsFaces ? (marks[picture.id] ?? []) : [];
  const marked = await Promise.all(eyes.map((each) => markedStart(picture, each, opened.option.save)));
  const starts = [...found.slice(0, -1), ...marked, found.at(-1)];
  const faces = findFace || !picture.file ? starts.filter((each) => each.face !== null) : [];
  const start = faces[face] ?? faces[0] ?? starts.at(-1);
  return { start, starts, faces, photo, key: keyOf(opened.option, picture, start), choice: { picture, face, findFace } };
}

function drawPictures() {
  const { option, examples, faces, findsFaces } = loaded;
  const own = [...ownUploads(), ...ownMade().filter((each) => each.model === option.model)].map((picture) => ({ ...picture, picture }));
  const given = examples.map(({ name, thumbnail, starts }, number) => {
    return { ...example(number), picture: example(number), name, thumbnail: thumbnail || starts[0].thumbnail };
  });
  const pictures = [...own, ...given];
  drawThumbs(one(".starts"), pictures.map((each) => ({ ...each, edited: isEditedPicture(each, option.model) })), state.picture.id);
  drawThumbs(one(".seconds"), pictures, state.second.id);
  const marked = faces.map((each) => ({ thumbnail: each.thumbnail, edited: isEdited(keyOf(option, shown.picture, each)) }));
  const framed = findsFaces && Boolean(state.picture.file);
  drawFaces(marked, framed, "Each keeps its own edit:");
  set(one(".finding"), { hidden: !framed });
  enable("clear", own.length || Object.keys(shown.edits).some(isEdited));
}

/** Each piece of work is an entry of its own, and the choices are one more. */
function keepWork() {
  const { model, picture, second, face, findFace, view, wishes, edits, marks } = shown;
  const entries = {};
  for (const each of [...ownUploads(), ...ownMade()]) if (each.thumbnail) entries[`picture ${each.id}`] = each;
  for (const key of Object.keys(edits).filter(isEdited)) entries[`edit ${key}`] = edits[key];
  for (const [id, eyes] of Object.entries(marks)) entries[`marks ${id}`] = eyes;
  const named = ({ id, example }) => ({ id, example });
  const choices = { model, picture: named(picture), second: named(second), face, findFace, view, wishes };
  keep(Object.keys(entries).length ? { ...entries, choices: JSON.stringify(choices) } : {});
}

/** The `work` that earlier visits left, and the `choices` of the last one. */
async function recallWork() {
  const kept = await recall();
  const ofKind = (kind) => Object.entries(kept).flatMap(([key, value]) => (key.startsWith(kind) ? [[key.slice(kind.length), value]] : []));
  const pictures = ofKind("picture ").map(([, picture]) => picture).sort((one, other) => other.added - one.added);
  for (const picture of pictures) (picture.file ? uploads : made).push(picture);
  const work = { edits: Object.fromEntries(ofKind("edit ")), marks: Object.fromEntries(ofKind("marks ")) };
  if (!kept.choices) return { work };
  const choices = JSON.parse(kept.choices);
  const found = (named) => pictures.find(({ id }) => id === named.id) ?? example(named.example ?? 0);
  return { work, choices: { ...choices, picture: found(choices.picture), second: found(choices.second) } };
}

const choosePicture = (picture, choices) => change({ picture, face: 0, mixed: null, ...choices });

on("click", ".starts .thumb", ({ picture: { picture } }) => picture.id !== state.picture.id && choosePicture(picture));
onAction("random", () => {
  const seed = Math.floor(Math.random() * 2 ** 32);
  const { wishes, model } = state;
  made.unshift({ id: pictureId("random"), added: Date.now(), name: "A random picture", seed, wishes, model });
  choosePicture(made[0]);
});
onAction("clear", () => choosePicture(example(0), { second: example(1), edits: {}, marks: {}, cleared: Date.now() }));
onUpload((upload, place) => (place.closest?.(".mix") ? { second: upload } : { picture: upload, face: 0, mixed: null, view: null }));
