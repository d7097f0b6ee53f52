// What passes between the tabs, each of which has a scope of its own: the chosen model, and pictures to open.

const shared = (window.icpTabs ??= {
  models: [], // the keys of those that the visitor chose, the latest first
  handed: new Map(), // a file for a tab to open, by the tab's id
  recalled: null,
});
const pageStore = new Store("page");

/** Take up the models of the last visit, unless the app has since been started with others. `first` names its first. */
function recallModels(first) {
  shared.recalled ??= pageStore.read().then(({ chosen }) => {
    shared.first = first;
    if (chosen?.first === first) shared.models = chosen.models;
  });
  return shared.recalled;
}

function shareModel(key) {
  shared.models = [key, ...shared.models.filter((each) => each !== key)];
  pageStore.write({ chosen: { first: shared.first, models: shared.models } }).catch(() => {}); // a choice is no work
}

/** Show the tab of this name, such as "Explore", with `file` as its upload, and on this tab's model if it offers that. */
function openIn(name, file) {
  if (state.model) shareModel(state.model);
  shared.handed.set(name.toLowerCase(), file);
  const button = document.querySelector(`[role=tab][data-tab-id="${name}"]`);
  button.click();
  button.focus();
}

function takeHanded() {
  const file = shared.handed.get(root.id);
  if (shared.handed.delete(root.id)) takeFiles([file], root);
}

/** Call `listener` each time that the visitor comes back to this tab. */
function onReturn(listener) {
  let wasInView = inView();
  new ResizeObserver(() => {
    const returned = inView() && !wasInView;
    wasInView = inView();
    if (returned) listener();
  }).observe(element);
}
