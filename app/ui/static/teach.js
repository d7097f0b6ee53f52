// Teach: the state holds the visitor's classes and their pictures. The page sends them, or the models, with each call.

const cards = one(".class-cards");
const [fewestClasses, mostClasses] = cards.dataset.classes.split(",").map(Number);
const mostPictures = Number(cards.dataset.pictures.split(",")[1]);
const learned = new Map(); // the signed zip of the models, by `lesson`
const arriving = new Set(); // pictures on their way to a class
let learning = false;
let tried = null; // the picture on trial. It is no part of the state, so that Undo leaves it alone
let revealed = null; // the last one whose answer was scrolled into view

/** One that no other visit or window has used. */
const newId = () => `${Date.now()}-${Math.random().toString(36).slice(2)}`;

/** `classes` and one more, whose number is the lowest that is free. */
function withNewClass(classes) {
  let number = 1;
  while (classes.some((each) => each.number === number || nameOf(each) === `Class ${number}`)) number++;
  return [...classes, { id: newId(), number, name: "", pictures: [] }];
}

const withFewest = (classes) => (classes.length < fewestClasses ? withFewest(withNewClass(classes)) : classes);
const inUse = (classes) => classes.filter(({ name, pictures }) => name.trim() || pictures.length);
const classOf = (target) => state.classes.find(({ id }) => id === target.closest?.(".class-card")?.classId);
const filled = (classes) => classes.filter(({ pictures }) => pictures.length);
const nameOf = ({ number, name }) => name.trim() || `Class ${number}`;
/** All that the models depend on. Names are no part of it. */
const lesson = (classes) => filled(classes).map(({ id, pictures }) => `${id}:${pictures.map((each) => each.id)}`).join(" ");
const models = (classes = state.classes) => learned.get(lesson(classes));
const alter = (id, choices, kind) =>
  change({ classes: state.classes.map((each) => (each.id === id ? { ...each, ...choices } : each)) }, kind);

async function load(wanted) {
  const known = models(wanted.classes);
  const picture = tried;
  if (!known || !picture) return { slots: { result: "", parts: "" } };
  const guess = () => ask("guess", { ...known, picture: picture.src }, { patience: 2 * PATIENCE });
  const reply = await once(`${known.signature} ${picture.id}`, guess);
  return picture === tried ? { ...reply, picture } : load(wanted);
}

function drawClass(card, { number, name, pictures }) {
  set(card.querySelector(".name"), { value: name, placeholder: `Class ${number}` });
  set(card.querySelector("[data-action=remove]"), { hidden: state.classes.length <= fewestClasses });
  if (card.pictures === pictures) return;
  card.pictures = pictures;
  card.querySelector(".thumbs").replaceChildren(...pictures.map((picture) => {
    const button = make("button", { className: "thumb", title: "Remove this one", picture });
    button.append(make("img", { src: picture.src, alt: `Remove ${picture.name}` }));
    return button;
  }));
}

/** A warning for each picture that is in more than one class. */
function twins(classes) {
  const homes = new Map();
  for (const each of classes) {
    for (const { src, name } of each.pictures) {
      if (!homes.has(src)) homes.set(src, { name, owners: new Set() });
      homes.get(src).owners.add(each);
    }
  }
  const said = ({ name, owners }) => `${name} is in ${[...owners].map((each) => `“${nameOf(each)}”`).join(" and ")}.`;
  const found = [...homes.values()].filter(({ owners }) => owners.size > 1).map(said);
  return found.length ? `${found.slice(0, 3).join(" ")} A picture cannot teach two classes, so keep it in one.` : "";
}

/** The models know their classes by number, so the names are put in here. */
function drawAnswer() {
  fill(loaded.slots);
  const asked = filled(shown.classes).map((each) => state.classes.find(({ id }) => id === each.id) ?? each);
  for (const label of all(".bars li > :first-child")) {
    label.number ??= Number(label.textContent);
    set(label, { textContent: nameOf(asked[label.number]) });
  }
  const choices = one(".correction .row");
  if (choices.children.length !== asked.length) {
    choices.replaceChildren(...asked.map(() => make("button", { className: "button" })));
  }
  asked.forEach((each, number) => set(choices.children[number], { textContent: nameOf(each), classId: each.id }));
  set(one(".correction"), { hidden: loaded.picture !== tried || !models() });
  if (loaded.picture && loaded.picture !== revealed) {
    revealed = loaded.picture;
    one(".answered").scrollIntoView({ block: "nearest" });
  }
}

function status() {
  if (learning) return arriving.size ? "Waiting for the pictures…" : "Learning…";
  if (models()) return `Learned ${filled(state.classes).length} classes.`;
  if (!filled(state.classes).length) return "";
  if (learned.size) return "The pictures have changed. Press Learn again, or Undo.";
  return filled(opening.classes).length ? "Your classes were kept in this browser. Press Learn to try them." : "";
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
  const warning = twins(classes);
  set(one(".twins"), { textContent: warning, hidden: !warning });
  set(one("[role=status]"), { textContent: status() });
  set(one(".trial"), { hidden: !models() });
  enable("more", classes.length < mostClasses);
  enable("learn", !learning);
  keep(Object.fromEntries(inUse(classes).map((each) => [each.id, each])));
  if (loaded) drawAnswer();
}

async function shrunk(file) {
  const src = (await ask("add", {}, { file })).picture;
  return { id: newId(), src, name: file.name };
}

/** A file that is refused does not stop the others. */
async function addPictures(id, files) {
  const refusals = new Set();
  const now = () => state.classes.find((each) => each.id === id)?.pictures;
  for (const file of files) {
    try {
      const picture = now()?.length < mostPictures && (await shrunk(file));
      if (!now()) throw new Error("The class was removed, so the rest of its pictures were left out.");
      if (now().length >= mostPictures) throw new Error(`A class takes at most ${mostPictures} pictures, so the rest were left out.`);
      alter(id, { pictures: [...now(), picture] }, files);
    } catch (error) {
      refusals.add(error.message);
      if (error.unanswered) break;
    }
  }
  if (refusals.size) throw new Error([...refusals].slice(0, 3).join(" "));
}

function receive(id, files) {
  const job = attempt(() => addPictures(id, files)).then(() => arriving.delete(job));
  arriving.add(job);
}

/** It waits for pictures that are on their way, and goes on until the models match those on the page. */
async function learn() {
  learning = true;
  complain("");
  try {
    do {
      redraw();
      while (arriving.size) await Promise.all(arriving);
      redraw();
      const { classes } = state;
      const sent = inUse(classes).map((each) => ({ name: nameOf(each), pictures: each.pictures.map(({ src }) => src) }));
      learned.set(lesson(classes), await ask("learn", { classes: sent }, { patience: 10 * PATIENCE }));
    } while (arriving.size || !models());
  } finally {
    learning = false;
    await sync();
  }
}

/** Put the picture that was tried into this class, and into no other. */
async function correct(id) {
  const { classes } = state;
  const others = ({ pictures }) => pictures.filter(({ src }) => src !== tried.src);
  const target = classes.find((each) => each.id === id);
  if (others(target).length >= mostPictures) {
    throw new Error(`“${nameOf(target)}” has ${mostPictures} pictures, which is the most. Remove one, and press Learn.`);
  }
  one("[data-action=learn]").focus({ preventScroll: true });
  change({ classes: classes.map((each) => ({ ...each, pictures: [...others(each), ...(each === target ? [tried] : [])] })) });
  if (!learning) await learn();
}

async function tryPicture(file) {
  complain("");
  tried = await shrunk(file);
  await sync();
}

async function save() {
  const { archive } = await ask("named", { ...models(), names: filled(state.classes).map(nameOf) });
  await download("my-classifier.zip", `data:application/zip;base64,${archive}`);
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
  if (target) receive(target.id, files);
  else if (models()) attempt(() => tryPicture(files[0]));
  else complain("Put pictures on a class. To try one, press Learn first.");
});
on("input", ".name", (field) => alter(classOf(field).id, { name: field.value }, field));
on("click", ".thumb", (button, event) => {
  if (event.detail > 1) return; // a double click would take the picture that has moved into its place
  const { id, pictures } = classOf(button);
  if (!event.detail) leave(button.closest(".class-card"));
  alter(id, { pictures: pictures.filter((each) => each !== button.picture) });
});
onAction("remove", (button, event) => {
  if (event.detail > 1) return;
  const gone = classOf(button);
  one("[data-action=more]").focus({ preventScroll: true });
  change({ classes: state.classes.filter((each) => each !== gone) });
});
onAction("more", () => {
  change({ classes: withNewClass(state.classes) });
  redraw();
  cards.lastElementChild.querySelector(".name").focus();
});
onAction("clear", () => {
  tried = null;
  change({ classes: withFewest([]) });
});
onAction("learn", () => attempt(learn, "Learning…"));
onAction("download", () => attempt(save));
on("click", ".correction button", ({ classId }) => attempt(() => correct(classId), "Learning…"));
attempt(async () => go({ classes: withFewest(Object.values(await recall()).sort((a, b) => a.number - b.number)) }));
attempt(prepare);
