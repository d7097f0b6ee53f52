// The menus of data and of models. They name the state's `model`, and follow the folders that the app watches.

const LOOK_EVERY = 3000;
const [dataMenu, modelMenu] = all(".menu select");
let offer = null; // Python's Menu.offer

/** A model that has since got or lost a partner is still the same one. */
function optionOf(key) {
  const shares = (option) => option.model.split("-").some((each) => key?.split("-").includes(each));
  return offer.options.find((option) => option.model === key) ?? offer.options.find(shares);
}

function list(menu, entries, value) {
  const key = JSON.stringify(entries);
  if (menu.listed !== key) menu.replaceChildren(...entries.map(([text, value]) => new Option(text, value)));
  set(menu, { listed: key, value });
  set(menu, { title: menu.selectedOptions[0]?.text ?? "" });
}

function drawMenu() {
  const key = state === shown ? loaded.option.model : state.model;
  const last = loaded?.option ?? { data: "", name: "" };
  const chosen = optionOf(key) ?? { ...last, model: key, name: `${last.name} (removed)` };
  const options = offer.options.includes(chosen) ? offer.options : [...offer.options, chosen];
  list(dataMenu, [...new Set(options.map((each) => each.data))].map((data) => [data, data]), chosen.data);
  list(modelMenu, options.filter((each) => each.data === chosen.data).map((each) => [each.name, each.model]), chosen.model);
  root.toggleAttribute("data-switching", state.model !== shown?.model); // which hides the old model's pictures
  const unsaved = offer.unsaved.map((name) => `${name} has not saved a model yet, and will join the menu when it has.`);
  set(one(".unsaved"), { textContent: unsaved.join(" "), hidden: !unsaved.length });
}

function chooseModel(option) {
  if (option) change({ model: option.model, save: option.save, ...tab.carry(option, loaded?.option) });
}

/** Whether the folder of the model that is shown holds a newer save. */
const hasNewer = () => state === shown && ![undefined, state.save, loaded.option.save].includes(optionOf(loaded.option.model)?.save);

/** The state names a model or a save that the app no longer has, so open the nearest that it does have. */
async function reopen(message) {
  offer = await ask("menu").catch(() => offer);
  const option = optionOf(state.model) ?? offer.options[0];
  if (option && option.save !== state.save) chooseModel(option);
  complain(message);
}

/** Start the tab on the first model, with these other choices. */
async function watchMenu(choices) {
  while (!offer) {
    await attempt(async () => {
      offer = await ask("menu");
      go({ ...choices, model: offer.options[0]?.model, save: offer.options[0]?.save });
    });
    if (!offer) await pause(RETRY);
  }
  while (offer.changes && root.isConnected) {
    await pause(LOOK_EVERY);
    if (!inView() || document.hidden) continue;
    offer = await ask("menu").catch(() => offer);
    redraw();
    if (hasNewer() && !jobs.size) tab.newer?.();
  }
}

dataMenu.addEventListener("change", () => chooseModel(offer.options.find((each) => each.data === dataMenu.value)));
modelMenu.addEventListener("change", () => chooseModel(optionOf(modelMenu.value)));
