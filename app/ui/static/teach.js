// Teach: the state holds the visitor's classes and their pictures. The page sends them, or the models, with each call.

const cards = one(".class-cards");
const [fewestClasses, mostClasses] = cards.dataset.classes.split(",").map(Number);
const mostPictures = Number(cards.dataset.pictures.split(",")[1]);
const learned = new WeakMap(); // the signed zip of the models, for the `classes` that they learned
let learning = null; // the classes that are being learned
let everLearned = false;
let made = 0;

const newClass = () => ({ id: ++made, name: "", pictures: [] });
const classOf = (target) => state.classes.find(({ id }) => id === target.closest?.(".class-card")?.classId);
const used = (classes) => classes.filter(({ name, pictures }) => name.trim() || pictures.length);
const alter = (id, choices, kind) =>
  change({ classes: state.classes.map((each) => (each.id === id ? { ...each, ...choices } : each)) }, kind);

async function load({ classes, tried }) {
  const models = learned.get(classes);
  if (!models || !tried) return { slots: { result: "" } };
  return once(`${models.signature} ${tried}`, () => ask("guess", { ...models, picture: tried }, { patience: 2 * PATIENCE }));
}

function drawClass(card, { id, name, pictures }) {
  set(card.querySelector(".name"), { value: name, placeholder: `Class ${id}` });
  set(card.querySelector("[data-action=remove]"), { hidden: state.classes.length <= fewestClasses });
  if (card.pictures === pictures) return;
  card.pictures = pictures;
  card.querySelector(".thumbs").replaceChildren(...pictures.map((picture) => {
    const button = make("button", { className: "thumb", title: "Remove this one", picture });
    button.append(make("img", { src: picture.src, alt: `Remove ${picture.name}` }));
    return button;
  }));
}

function draw() {
  const { classes } = state;
  [...cards.children].forEach((card) => classes.some(({ id }) => id === card.classId) || card.remove());
  classes.forEach((each, number) => {
    if (cards.children[number]?.classId !== each.id) {
      const card = Object.assign(one("template").content.firstElementChild.cloneNode(true), { classId: each.id });
      cards.insertBefore(card, cards.children[number] ?? null);
    }
    drawClass(cards.children[number], each);
  });
  const stale = everLearned ? "The classes have changed. Press Learn again." : "";
  const done = learned.has(classes) ? `Learned ${used(classes).length} classes.` : stale;
  set(one("[role=status]"), { textContent: learning ? "Learning…" : done });
  set(one(".trial"), { hidden: !learned.has(classes) });
  enable("more", classes.length < mostClasses);
  enable("learn", !learning);
  if (loaded) fill(loaded.slots);
}

const shrunk = async (file) => (await ask("add", {}, { file })).picture;

/** A file that is refused does not stop the others. */
async function addPictures(id, files) {
  const refusals = new Set();
  const now = () => state.classes.find((each) => each.id === id)?.pictures;
  for (const file of files) {
    try {
      const src = now()?.length < mostPictures && (await shrunk(file));
      if (!now()) throw new Error("The class was removed, so the rest of its pictures were left out.");
      if (now().length >= mostPictures) throw new Error(`A class takes at most ${mostPictures} pictures, so the rest were left out.`);
      alter(id, { pictures: [...now(), { src, name: file.name }] }, files);
    } catch (error) {
      refusals.add(error.message);
      if (error.unanswered) break;
    }
  }
  if (refusals.size) throw new Error([...refusals].slice(0, 3).join(" "));
}

async function learn() {
  const classes = (learning = state.classes);
  const sent = used(classes).map(({ id, name, pictures }) => {
    return { name: name.trim() || `Class ${id}`, pictures: pictures.map(({ src }) => src) };
  });
  complain("");
  redraw();
  try {
    learned.set(classes, await ask("learn", { classes: sent }, { patience: 10 * PATIENCE }));
    everLearned = true;
  } finally {
    learning = null;
    await sync();
  }
}

async function prepare() {
  fill((await ask("ready")).slots);
  follow({}, () => attempt(prepare));
}

/** Give the focus to the card's name, since what has it is about to go. */
const leave = (card) => card.querySelector(".name").focus({ preventScroll: true });

tab = { load, draw };
onFiles((files, place) => {
  const target = classOf(place);
  if (target) attempt(() => addPictures(target.id, files));
  else if (learned.has(state.classes)) attempt(async () => change({ tried: await shrunk(files[0]) }));
  else complain("Put pictures on a class. To try one, press Learn first.");
});
on("input", ".name", (field) => alter(classOf(field).id, { name: field.value }, field));
on("click", ".thumb", (button, event) => {
  const { id, pictures } = classOf(button);
  if (!event.detail) leave(button.closest(".class-card"));
  alter(id, { pictures: pictures.filter((each) => each !== button.picture) });
});
onAction("remove", (button) => {
  const gone = classOf(button);
  one("[data-action=more]").focus({ preventScroll: true });
  change({ classes: state.classes.filter((each) => each !== gone) });
});
onAction("more", () => {
  change({ classes: [...state.classes, newClass()] });
  redraw();
  cards.lastElementChild.querySelector(".name").focus();
});
onAction("learn", () => attempt(learn, "Learning…"));
onAction("download", () => download("my-classifier.zip", `data:application/zip;base64,${learned.get(state.classes).archive}`));
go({ classes: Array.from({ length: fewestClasses }, newClass), tried: null });
attempt(prepare);
