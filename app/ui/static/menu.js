// Keeps Gradio's menu of models naming what the tab shows, and notices newer saves.

const LOOK_EVERY = 3000;
let named = null; // Python's Menu.state of what is shown

/** Let the menu name `state`, or again what is shown. */
function name(state = named) {
  named = state;
  delete root.dataset.switching;
  if (!named) return;
  root.menu = { __type__: "update", choices: named.options, value: named.model };
  trigger("change");
}

/** `open(key)` is called when the visitor chooses a model, and `newer()` when the one shown has a newer save. */
async function watchMenu(open, newer) {
  root.choose = (key) => {
    if (key === named?.model && !root.dataset.switching) return;
    root.dataset.switching = key; // which hides the old model's pictures
    open(key);
  };
  open(null);
  while (root.isConnected) {
    await pause(LOOK_EVERY);
    if (!element.offsetParent || document.hidden || waiting) continue;
    if (!named) open(null); // the first try failed
    else if (named.changes) {
      const asked = named;
      const now = await ask("newest", { model: asked.model }).catch(() => null);
      if (!now || waiting || asked !== named) continue;
      if (now.save !== named.save) newer();
      else if (String(now.options) !== String(named.options)) name(now);
    }
  }
}
