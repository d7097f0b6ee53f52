// Explore's mix of two pictures, each with its edit.
// While a crossing or the second picture is edited from here, the state's `mixed` holds the choices of the first.

const mixSlot = one("[data-slot=crossings]");

function mixKey() {
  const { option, first, second, showsPhotos } = loaded;
  return JSON.stringify([option.save, showsPhotos, ...[first, second].map(({ key }) => [key, editAt(key)])]);
}

/** The same crossing is the same picture, and so keeps its edit. */
function crossing({ code, thumbnail }, model) {
  const known = made.find((each) => each.code === code && each.model === model);
  return known ?? { id: pictureId("crossing"), added: Date.now(), name: "A crossing", code, thumbnail, model };
}

/** It waits until the visitor is idle, so that it takes nothing from a drag. */
const followMix = follower(() => {
  const { option, first, second } = loaded;
  const key = mixKey();
  return idle && mixSlot.key !== key && (async () => {
    const reply = await ask("mix", { save: option.save, pictures: [position(first), position(second)] });
    fill(reply.slots);
    for (const button of all("[data-mixed]")) {
      const number = "AB".indexOf(button.dataset.mixed);
      const source = [first, second][number];
      const picture = source?.choice.picture ?? crossing(reply.crossings[button.dataset.mixed], option.model);
      button.choice = { picture, face: 0, ...source?.choice, mixed: source === first ? null : first.choice };
      button.firstChild.src = source ? (reply.edited[number] ?? source.start.thumbnail) : picture.thumbnail;
    }
    mixSlot.key = key;
    drawMix();
  });
});

function drawMix() {
  set(mixSlot, { inert: mixSlot.key !== mixKey() });
  for (const button of all("[data-mixed]")) set(button, { ariaPressed: String(button.choice?.picture.id === state.picture.id) });
  followMix();
}

on("click", ".seconds .thumb", ({ picture: { picture } }) => change({ second: picture }));
on("click", "[data-mixed]", ({ choice }) => {
  if (choice.picture.code && !made.includes(choice.picture)) made.unshift(choice.picture);
  if (choice.picture.id !== state.picture.id) change(choice);
});
