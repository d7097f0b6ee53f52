// Explore: which picture is edited, the second one to mix it with, and saving.
// Beside examples and uploads, a picture can be a random one, by its `seed`, or a `crossing` of two others.
// It has a start for each of its faces, and `edits` keeps an edit for each model and start.

const randoms = [];
const keyOf = (option, picture, start) => `${option.model} ${picture.id} ${start.face}`;

/** A picture's `starts`, as this model sees it. */
async function startsOf(picture, opened) {
  const { save } = opened.option;
  if ("example" in picture) return opened.examples[picture.example] ?? opened.examples[0];
  if ("crossing" in picture) {
    const [first, second] = await Promise.all(picture.of.map((each) => startOf(each, opened)));
    return { starts: [(await mixOf(save, first, second)).starts[picture.crossing] ?? first.start] };
  }
  return once(`${save} ${picture.id}`, async () => {
    if (picture.file) return askAbout(picture, "encode", { save });
    const reply = await ask("sample", { save, seed: picture.seed, wishes: picture.wishes });
    picture.thumbnail = reply.thumbnail;
    return reply;
  });
}

async function startOf({ picture, face = 0, findFace = true }, opened) {
  const { starts, photo } = await startsOf(picture, opened);
  const faces = findFace || !picture.file ? starts.filter((each) => each.face !== null) : [];
  const start = faces[face] ?? faces[0] ?? starts.at(-1);
  return { start, faces, photo, key: keyOf(opened.option, picture, start), choice: { picture, face, findFace } };
}

const mixKey = (save, first, second) => `${save} ${first.key} with ${second.key}`;
const mixOf = (save, first, second) =>
  once(mixKey(save, first, second), () => ask("mix", { save, codes: [first.start.code, second.start.code] }));

async function load(wanted) {
  const { model, save, picture, second } = wanted;
  const opened = await once(`${model} ${save}`, () => ask("open_model", { model }, { patience: 2 * PATIENCE }));
  // While a crossing is edited, the mix stays that of the picture that it came from.
  const choices = [wanted, picture.of?.[0] ?? wanted, { picture: second }];
  const [own, first, other] = await Promise.all(choices.map((each) => startOf(each, opened)));
  const onPhoto = Boolean(own.start.closeup) && opened.option.photos;
  const view = wanted.view && wanted.view !== "photo" ? wanted.view : onPhoto ? "photo" : opened.view;
  return { ...opened, ...own, first, second: other, onPhoto, view, part: view.match(/^part:(.*)/s)?.[1] };
}

function drawPictures() {
  const { option, examples, faces, findsFaces } = loaded;
  const edited = ({ id }) => Object.keys(shown.edits).some((key) => key.startsWith(`${option.model} ${id} `) && isEdited(key));
  const wanted = (each) => each.model === option.model && (edited(each) || [state.picture, state.second].includes(each));
  const own = [...uploads, ...randoms.filter(wanted)].map((picture) => ({ ...picture, picture }));
  const given = examples.map(({ name, thumbnail, starts }, number) => {
    return { ...example(number), picture: example(number), name, thumbnail: thumbnail || starts[0].thumbnail };
  });
  drawThumbs(one(".starts"), [...own, ...given].map((each) => ({ ...each, edited: edited(each) })), state.picture.id);
  drawThumbs(one(".seconds"), [...own, ...given], state.second.id);
  const marked = faces.map((each) => ({ thumbnail: each.thumbnail, edited: isEdited(keyOf(option, shown.picture, each)) }));
  drawFaces(marked, findsFaces && Boolean(state.picture.file), "Each keeps its own edit:");
}

function status() {
  const { start, faces, findsFaces, unsuited } = loaded;
  if (shown.picture.file && unsuited) return unsuited;
  if (shown.picture.file && findsFaces && shown.findFace && !faces.length) return "No face was found, so the centre is used.";
  if (unsuited && uploads.length) return `${unsuited} Yours are kept among the pictures.`;
  return start.closeup ? "" : "The model drew this picture itself.";
}

const followMix = follower(() => {
  const { option, first, second } = loaded;
  const [slot, key] = [one("[data-slot=crossings]"), mixKey(option.save, first, second)];
  set(slot, { inert: slot.key !== key });
  return slot.key !== key && (async () => {
    const { slots, starts } = await mixOf(option.save, first, second);
    fill(slots);
    const choices = [first.choice, second.choice];
    for (const button of all("[data-mixed]")) {
      const { mixed } = button.dataset;
      const source = { A: first, B: second }[mixed];
      const crossing = { id: `${first.key}+${second.key}:${mixed}`, crossing: Number(mixed), of: choices };
      button.choice = source?.choice ?? { picture: crossing, face: 0 };
      button.firstChild.src = (source?.start ?? starts[mixed]).thumbnail;
    }
    slot.key = key;
    redraw();
  });
});

const followDetail = follower(() => {
  const [slot, { option, start }] = [one("[data-slot=detail]"), loaded];
  return slot && slot.start !== start && (async () => {
    const { slots } = await ask("detail", { save: option.save, code: start.code });
    if (slot.isConnected) fill(slots);
    slot.start = start;
  });
});

function draw() {
  drawMenu();
  if (!loaded) return;
  if (root.save !== loaded.option.save) one("[data-slot=sliders]").filledWith = null; // for its ends' pictures
  root.save = loaded.option.save;
  fill(loaded.slots);
  for (const radio of all("input[name=view]")) {
    set(radio, { checked: radio.value === loaded.view });
    set(radio.parentElement, { hidden: radio.value === "photo" && !loaded.onPhoto });
    if (radio.checked) set(one(".views .note"), { textContent: radio.dataset.caption });
  }
  for (const menu of all("[data-wish]")) set(menu, { value: String(state.wishes[menu.dataset.wish] ?? "") });
  const wishes = Object.keys(state.wishes).length;
  all(".wishes summary").forEach((each) => set(each, { textContent: wishes ? `with ${wishes}…` : "with…" }));
  all("[data-mixed]").forEach((each) => set(each, { ariaPressed: String(each.choice?.picture.id === state.picture.id) }));
  set(one(".start [role=status]"), { textContent: status() });
  set(one("[data-save=photo]"), { hidden: !(loaded.onPhoto && (shown.picture.file || loaded.photo)) });
  set(one(".newer"), { hidden: !hasNewer() });
  drawSliders();
  drawStage();
  drawPictures();
  followMix();
  followDetail();
}

/** The choices that go with a change of model. Into a newer save of the same one, all of them do. */
function carry(option, old) {
  if (option.model === old?.model) return {};
  const along = (picture, otherwise) =>
    picture.file || "example" in picture ? carried(picture, option, old, otherwise) : example(otherwise);
  const picture = along(state.picture, 0);
  return { picture, second: along(state.second, 1), face: picture === state.picture ? state.face : 0, view: null, wishes: {} };
}

function save(kind) {
  const { option, start, faces, photo, second } = loaded;
  const edits = (faces.length ? faces : [start]).map((each) => {
    return { face: each.face, code: each.code, ...editAt(keyOf(option, shown.picture, each)) };
  });
  const fields = { ...position(), kind, photo, before: start.closeup ?? start.thumbnail, other: second.start.code };
  fields.faces = edits.filter((each) => Object.keys(each.moves).length);
  complain("");
  attempt(async () => {
    const reply = await ask("save", fields, { file: kind === "photo" ? shown.picture.file : null, patience: 4 * PATIENCE });
    await download(reply.name, reply.content);
  }, "Making the file…");
}

tab = { load, draw, carry };
on("click", ".starts .thumb", ({ picture: { picture } }) => {
  if (picture.id !== state.picture.id) change({ picture, face: 0 });
});
on("click", ".seconds .thumb", ({ picture: { picture } }) => change({ second: picture }));
on("click", "[data-mixed]", ({ choice }) => choice.picture.id !== state.picture.id && change(choice));
on("change", "input[name=view]", (radio) => change({ view: radio.value }));
on("change", "[data-wish]", ({ value, dataset }) => {
  const { [dataset.wish]: _, ...wishes } = state.wishes;
  change({ wishes: value ? { ...wishes, [dataset.wish]: Number(value) } : wishes });
});
onAction("random", () => {
  const seed = Math.floor(Math.random() * 2 ** 32);
  randoms.unshift({ id: `random-${++made}`, name: "A random picture", seed, wishes: state.wishes, model: state.model });
  change({ picture: randoms[0], face: 0 });
});
onAction("newer", () => chooseModel(optionOf(state.model)));
on("click", "[data-save]", (button) => {
  one(".saves").open = false;
  one(".saves summary").focus();
  save(button.dataset.save);
});
onUpload((upload, place) => (place.closest?.(".mix") ? { second: upload } : { picture: upload, face: 0, view: null }));
watchMenu({ picture: example(0), second: example(1), face: 0, findFace: true, view: null, wishes: {}, edits: {} });
