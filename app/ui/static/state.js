// A tab has one state, which holds the visitor's choices and nothing else. It is replaced and never changed in place.
// `tab.load(state)` fetches what those choices need, and `tab.draw()` draws the page from both. So an answer that comes
// late cannot undo a choice, and going back is only a matter of keeping the earlier states.

let tab = null;
let state = null;
let opening = null; // the first state
let shown = null; // the last state that was loaded
let loaded = null; // and what was loaded for it
const past = [];
const future = [];
let gesture = null;

/** Make a choice. Changes in a row with the same `kind`, such as those of one drag, are undone together. */
function change(choices, kind = null) {
  if (state === shown && !(kind && kind === gesture)) past.push(state);
  future.length = 0;
  go({ ...state, ...choices }, kind);
}

function go(next, kind = null) {
  [state, gesture] = [next, kind];
  opening ??= next;
  complain("");
  sync();
}

function redraw() {
  enable("undo", past.length);
  enable("redo", future.length);
  root.toggleAttribute("data-loading", state !== shown);
  tab.draw();
}

/** Load and draw the state. If that fails, go back to the one that is shown. */
function sync() {
  const wanted = state;
  const waiting = setTimeout(redraw); // most states need nothing new, and are drawn before this
  return attempt(async () => {
    try {
      const found = await tab.load(wanted);
      if (wanted === state) [shown, loaded] = [wanted, found];
    } catch (error) {
      if (wanted !== state) return;
      if (error.gone) throw error; // and the menu opens another
      if (shown) state = past.at(-1) === shown && state !== shown ? past.pop() : shown;
      else if (error.unanswered || wanted !== opening) setTimeout(() => wanted === state && go(opening), RETRY);
      throw error;
    } finally {
      clearTimeout(waiting);
      redraw();
    }
  });
}

function travel(from, to) {
  if (!from.length) return;
  if (state === shown) to.push(state);
  go(from.pop());
}

onAction("undo", () => travel(past, future));
onAction("redo", () => travel(future, past));
document.addEventListener("keydown", (event) => {
  if (!inView() || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  if (event.target.matches("input[type=text]")) return;
  event.preventDefault();
  event.shiftKey ? travel(future, past) : travel(past, future);
});
