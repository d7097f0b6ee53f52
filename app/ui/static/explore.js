// Explore: where the sliders start from, the second picture, and saving.

let starts = []; // the model's examples
let first = null; // a `code` and its `thumbnail`; for a photo also its `file` or name, and how the face was found
let second = null; // the one to mix it with
let crossings = [];
let mixing = 0;

/** Start from `source`, with the sliders at rest or at `edit`. */
function take(source, edit) {
  first = source;
  base = source.code;
  one(".original").src = source.thumbnail;
  one("[data-slot=faces]").innerHTML = source.faces ?? "";
  one("[role=status]").textContent = source.note ?? "";
  one("[data-save=photo]").hidden = !(source.file || source.photo);
  all(".start [data-example]").forEach((button, number) => (button.ariaPressed = String(source === starts[number])));
  reset(edit);
  mix();
}

/** Show the crossings of both pictures, and what the first one's detail holds. */
function mix(source = second) {
  second = source;
  const mine = ++mixing;
  all(".mix [data-example]").forEach((button, number) => (button.ariaPressed = String(second === starts[number])));
  const outdated = (yes) => all("[data-slot=crossings], [data-slot=detail]").forEach((slot) => (slot.inert = yes));
  outdated(true);
  attempt(async () => {
    const sources = [first, second].map(({ code, thumbnail }) => ({ code, thumbnail }));
    const reply = await ask("mix", { save: named.save, sources }).catch((error) => {
      if (error.unanswered) setTimeout(() => mine === mixing && mix(), 2000);
      throw error;
    });
    if (mine !== mixing) return;
    crossings = reply.crossings;
    fill(reply);
    outdated(false);
  });
}

async function encode(file, face = 0, save = named.save) {
  const how = { face, findFace: faceSwitch.checked };
  return { ...(await ask("encode", { save, ...how }, file)), file, ...how };
}

/** Open a model. A visitor's own photos come along, and into a newer save of the same model their edit does too. */
function openModel(key) {
  const same = named && key === named.model;
  const load = async () => {
    const reply = await ask("open_model", { model: key });
    const again = (source, otherwise) => {
      const example = reply.starts[same ? starts.indexOf(source) : -1] ?? reply.starts[otherwise] ?? reply.starts[0];
      return source?.file ? encode(source.file, source.face, reply.state.save).catch(() => example) : example;
    };
    return [reply, await again(first, 0), await again(second, 1)];
  };
  const use = ([reply, source, other]) => {
    const edit = same ? changes() : null;
    if (edit && String(reply.attributes) !== root.dataset.attributes) edit.amounts = [];
    root.dataset.attributes = reply.attributes;
    [starts, second] = [reply.starts, other];
    one(".newer").hidden = true;
    picture.removeAttribute("src");
    fill(reply);
    name(reply.state);
    dimUnused();
    take(source, edit);
    showEnds();
  };
  latest(load, use, () => name());
}

const ready = () => first && !root.dataset.switching;
const start = (load) => ready() && latest(load, take);

function save(kind) {
  const { file, photo, face, findFace, thumbnail } = first;
  const fields = { ...position(), kind, photo, face, findFace, before: thumbnail, other: second.code };
  attempt(async () => {
    const reply = await ask("save", fields, kind === "photo" ? file : null);
    download(reply.name, reply.content);
  });
}

on("change", "input[name=face]", () => first?.file && start(() => encode(first.file)));
on("click", "[data-face]", (button) => start(() => encode(first.file, Number(button.dataset.face))));
on("click", ".start [data-example]", (button) => start(() => starts[button.dataset.example]));
on("click", "[data-crossing]", (button) => start(() => crossings[button.dataset.crossing]));
on("click", "[data-action=random]", () => start(() => ask("sample", { save: named.save })));
on("click", ".mix [data-example]", (button) => ready() && mix(starts[button.dataset.example]));
on("click", "[data-action=reset]", () => ready() && reset());
on("click", "[data-action=newer]", () => ready() && openModel(named.model));
on("click", "[data-save]", (button) => ready() && save(button.dataset.save));
onFile((file, place) => (place.closest?.(".mix") ? ready() && latest(() => encode(file), mix) : start(() => encode(file))));
watchMenu(openModel, () => (one(".newer").hidden = false));
