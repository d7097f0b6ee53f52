// Explore: loading and drawing the state, changing the model, and saving.

async function load(wanted) {
  const { model, save, second, mixed, marks } = wanted;
  const opened = await once(`${model} ${save}`, () => ask("open_model", { model }, { patience: 2 * PATIENCE }));
  const choices = [wanted, mixed ?? wanted, { picture: second }];
  const [own, first, other] = await Promise.all(choices.map((each) => startOf(each, opened, marks)));
  const showsPhotos = opened.option.photos && (wanted.view ?? "photo") === "photo";
  const onPhoto = Boolean(own.start.closeup) && opened.option.photos;
  let view = wanted.view ?? "photo";
  if (view === "photo" && !onPhoto) view = opened.view;
  const part = view.match(/^part:(.*)/s)?.[1];
  return { ...opened, ...own, first, second: other, showsPhotos: showsPhotos && !part, onPhoto, view, part };
}

function status() {
  const { faces, findsFaces, unsuited } = loaded;
  if (shown.picture.file && unsuited) return unsuited;
  if (shown.picture.file && findsFaces && shown.findFace && !faces.length) {
    return "No face was found, so the centre is used. If there is one, press “Mark a face”.";
  }
  if (unsuited && ownUploads().length) return `${unsuited} Yours are kept among the pictures.`;
  return "";
}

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
  set(one(".start [role=status]"), { textContent: status() });
  set(one("[data-save=photo]"), { hidden: !(loaded.onPhoto && (shown.picture.file || loaded.photo)) });
  set(one(".newer"), { hidden: !hasNewer() });
  drawSliders();
  drawStage();
  drawPictures();
  drawMix();
  followDetail();
  if (state === shown) keepWork();
}

/** The choices that go with a change of model. Into a newer save of the same one, all of them do. */
function carry(option, old) {
  if (option.model === old?.model) return {};
  const along = (picture, otherwise) =>
    picture.file || "example" in picture ? carried(picture, option, old, otherwise) : example(otherwise);
  const picture = along(state.picture, 0);
  const face = picture === state.picture ? state.face : 0;
  return { picture, face, second: along(state.second, 1), mixed: null, view: null, wishes: {} };
}

/** The edits for the whole photo: those of the starts on offer, or else those made before "Find the face" was switched. */
function photoEdits() {
  const { option, start, starts, faces } = loaded;
  const editsOf = (some) =>
    some
      .map((each) => ({ face: each.face, code: each.code, ...editAt(keyOf(option, shown.picture, each)) }))
      .filter(({ moves }) => Object.keys(moves).some((key) => key !== "detail"));
  const offered = editsOf(faces.length ? faces : [start]);
  return offered.length ? offered : editsOf(starts);
}

function save(kind) {
  const { start, photo, second } = loaded;
  const fields = { ...position(), kind, photo, before: start.original ?? start.thumbnail, other: position(second), faces: photoEdits() };
  complain("");
  attempt(async () => {
    const reply = await ask("save", fields, { file: kind === "photo" ? shown.picture.file : null, patience: 4 * PATIENCE });
    await download(reply.name, reply.content);
    if (reply.notice) complain(reply.notice);
  }, "Making the file…");
}

tab = { load, draw, carry };
on("change", "input[name=view]", (radio) => change({ view: radio.value }));
on("change", "[data-wish]", ({ value, dataset }) => {
  const { [dataset.wish]: _, ...wishes } = state.wishes;
  change({ wishes: value ? { ...wishes, [dataset.wish]: Number(value) } : wishes });
});
onAction("newer", () => chooseModel(optionOf(state.model)));
on("click", "[data-save]", (button) => {
  one(".saves").open = false;
  one(".saves summary").focus();
  save(button.dataset.save);
});
recallWork().then(({ work, choices }) => {
  const first = { picture: example(0), second: example(1), mixed: null, face: 0, findFace: true, view: null, wishes: {} };
  watchMenu({ ...first, ...work, cleared: 0 }, choices);
});
