// The menus of data and of models. They name the state's `model`, and follow the other tabs and the watched folders.

const LOOK_EVERY = 3000;
const [dataMenu, modelMenu] = all(".menu select");
let offer = null; // Python's Menu.offer
let agreed = null; // the model that this tab last took from the others, or gave to them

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
  if (state.model !== agreed) shareModel((agreed = state.model));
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

/** The model that the visitor chose last, on any tab, of those that this one offers. */
const sharedOption = () => shared.models.map(optionOf).find(Boolean);

async function catchUp() {
  if (!state) return;
  const mayBeNew = offer.changes && shared.models.length && !optionOf(shared.models[0]);
  if (mayBeNew) offer = await ask("menu").catch(() => offer);
  const option = sharedOption();
  if (option && option !== optionOf(state.model)) {
    agreed = option.model;
    chooseModel(option);
  }
  takeHanded();
}

/** Start the tab on the shared model, or else the first, with these other choices.
 * If that is the model of the `resumed` choices, those of the last visit, they are taken up too. */
async function watchMenu(choices, resumed) {
  while (!offer) {
    await attempt(async () => {
      offer = await ask("menu");
      await recallModels(offer.first);
      const option = sharedOption() ?? offer.options[0];
      agreed = option?.model;
      opening = { ...choices, model: option?.model, save: option?.save };
      go(resumed?.model === agreed ? { ...opening, ...resumed } : opening);
      takeHanded();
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

onReturn(() => attempt(catchUp));
dataMenu.addEventListener("change", () => chooseModel(offer.options.find((each) => each.data === dataMenu.value)));
modelMenu.addEventListener("change", () => chooseModel(optionOf(modelMenu.value)));
