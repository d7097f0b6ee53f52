// Teach: the page holds the visitor's classes, pictures and models, and sends them with each call.

const list = one(".class-cards");
const [fewestClasses, mostClasses] = list.dataset.classes.split(",").map(Number);
const mostPictures = Number(list.dataset.pictures.split(",")[1]);
const say = (message) => (one("[role=status]").textContent = message);
const picturesOf = (card) => [...card.querySelectorAll(".thumb img")].map((image) => image.src);

let learned = null; // the signed zip of the models
let tried = null; // the last picture that they were asked about
let edition = 0; // counts changes, so that the answer to an older request is dropped
let made = 0;

function changed() {
  edition += 1;
  say(learned ? "The classes have changed. Press Learn again." : "");
  learned = null;
  one(".trial").hidden = true;
  one("[data-slot=result]").replaceChildren();
  one("[data-action=more]").disabled = list.children.length >= mostClasses;
  all("[data-action=remove]").forEach((button) => (button.hidden = list.children.length <= fewestClasses));
}

function addClass() {
  list.append(one("template").content.cloneNode(true));
  const name = list.lastElementChild.querySelector(".name");
  name.placeholder = `Class ${++made}`;
  changed();
  return name;
}

async function shrunk(file) {
  checkSize(file);
  return (await ask("add", {}, file)).picture;
}

/** A file that is refused does not stop the others. */
async function addPictures(card, files) {
  const refusals = new Set();
  for (const file of files) {
    try {
      const full = () => picturesOf(card).length >= mostPictures;
      const src = full() ? null : await shrunk(file);
      if (full()) throw new Error(`A class takes at most ${mostPictures} pictures, so the rest were left out.`);
      const button = Object.assign(document.createElement("button"), { className: "thumb", title: "Remove this one" });
      button.append(Object.assign(new Image(), { src, alt: `Remove ${file.name}` }));
      card.querySelector(".thumbs").append(button);
      changed();
    } catch (error) {
      refusals.add(error.message.replace("the image", file.name));
    }
  }
  if (refusals.size) throw new Error([...refusals].slice(0, 3).join(" "));
}

async function learn() {
  const classes = all(".class-card")
    .map((card) => ({ field: card.querySelector(".name"), pictures: picturesOf(card) }))
    .filter(({ field, pictures }) => field.value.trim() || pictures.length)
    .map(({ field, pictures }) => ({ name: field.value.trim() || field.placeholder, pictures }));
  const mine = edition;
  say("Learning…");
  one("[data-action=learn]").disabled = true;
  try {
    const reply = await ask("learn", { classes });
    if (mine !== edition) return;
    learned = reply;
  } finally {
    say("");
    one("[data-action=learn]").disabled = false;
  }
  say(`Learned ${classes.length} classes.`);
  one(".trial").hidden = false;
  if (tried) await guess(tried);
}

async function guess(picture) {
  const mine = edition;
  tried = picture;
  const reply = await ask("guess", { ...learned, picture });
  if (mine === edition && picture === tried) fill(reply);
}

/** Files on a class join it. Anywhere else, the first is one to try. */
function take(target, files) {
  const card = target.closest?.(".class-card");
  if (!files.length) return;
  if (card) attempt(() => addPictures(card, files));
  else if (learned) attempt(async () => guess(await shrunk(files[0])));
  else complain("Put pictures on a class. To try one, press Learn first.");
}

function start() {
  attempt(async () => {
    fill(await ask("ready", {}));
    follow({}, start);
  });
}

on("change", "input[type=file]", (field) => {
  take(field, [...field.files]);
  field.value = "";
});
onDropOrPaste(take);
on("input", ".name", changed);
on("click", ".thumb", (button) => (button.remove(), changed()));
on("click", "[data-action=remove]", (button) => (button.closest(".class-card").remove(), changed()));
on("click", "[data-action=more]", () => addClass().focus());
on("click", "[data-action=learn]", () => attempt(learn));
on("click", "[data-action=download]", () => download("my-classifier.zip", `data:application/zip;base64,${learned.archive}`));
for (let count = 0; count < fewestClasses; count++) addClass();
start();
