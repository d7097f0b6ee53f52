// Inspect: Python's `show` gives the cards. The map takes longer, so it loads beside them and keeps the tab usable.

const MANY = 2000; // pictures. More start with smaller thumbnails
const SHARP_AT_ONCE = 64;
const MOST_SHARP = 2500;
const MOST_IN_LEGEND = 200;
const PALETTE = ["#2563eb", "#f97316", "#16a34a", "#dc2626", "#9333ea", "#eab308", "#06b6d4", "#ec4899", "#92400e", "#84cc16"];

const atlas = one(".atlas");
const colourMenu = one("select[name=colour]");
const view = new MapView(atlas.querySelector("canvas"), { onChoose: choosePicture, onPaint: () => sharpen(), nameOf });

// The map that is open: its `option`, whether it is of `yours`, what Python `opened`, and the visitor's choices on it.
// An answer is used only if its map, and the choice that it is for, are still the current ones.
let map = null;

function showWait({ doing = "", share = null, failed = false } = {}) {
  const meter = one(".waiting progress");
  set(one(".waiting"), { hidden: !doing });
  set(one(".waiting p"), { textContent: doing && !failed ? `${doing}…` : doing });
  set(one("[data-action=retry]"), { hidden: !failed });
  set(meter, { hidden: share === null, value: share ?? 0 });
}

/** Do `work` for the open map, which is busy meanwhile. What goes wrong is said on the map. */
async function forMap(work) {
  const own = map;
  own.working++;
  set(atlas, { ariaBusy: "true" });
  try {
    await work(own);
  } catch (error) {
    if (own === map && error.gone && own.opened) openMap(loaded.option, own.yours);
    else if (own === map) showWait({ doing: error.message, failed: true });
  }
  own.working--;
  if (own === map) set(atlas, { ariaBusy: String(own.working > 0) });
}

/** Ask until the work is done, and show its progress. It gives nothing once the answer is no longer `wanted`. */
async function finished(name, fields, wanted) {
  while (true) {
    const reply = await ask(name, fields);
    if (!wanted()) return null;
    if (!reply.doing) return reply;
    showWait(reply);
  }
}

function openMap(option, yours) {
  map = { option, yours, opened: null, part: "", colouring: null, only: null, row: null, working: 0 };
  view.clear();
  fill({ mapped: "", layouts: "", lists: "", chosen: "" });
  showWait({ doing: "Starting" });
  drawControls();
  forMap(async (own) => {
    own.opened = await finished("open_map", { save: option.save, yours }, () => own === map);
    if (!own.opened) return;
    fill(own.opened.slots);
    const headings = own.opened.labels.map(({ heading }, place) => [heading, String(place)]);
    list(colourMenu, [...headings, ["nothing", ""]], headings.length ? "0" : "");
    colourBy(own.opened.labels[0]);
    forMap(layOut);
    await loadThumbnails(own);
  });
}

async function layOut(own) {
  const { part } = own;
  const reply = await finished("layout", { token: own.opened.token, part }, () => own === map && part === own.part);
  if (!reply) return;
  view.place(reply.cells);
  showWait();
  choosePicture(own.row ?? view.middleRow());
}

/** These rows' thumbnails, as MapView takes them. */
async function thumbnailsOf({ token, sheetColumns }, rows, side) {
  const { sheet } = await ask("thumbnails", { token, rows, side });
  const bitmap = await createImageBitmap(await (await fetch(sheet)).blob());
  return rows.map((_, place) => [bitmap, (place % sheetColumns) * side, Math.floor(place / sheetColumns) * side, side]);
}

const smallSide = ({ names, sharpest }) => Math.min(sharpest, names.length > MANY ? 32 : 64);

async function loadThumbnails(own) {
  const rows = [...own.opened.names.keys()];
  const count = own.opened.sheetColumns ** 2;
  const thumbnails = [];
  for (let start = 0; start < rows.length; start += count) {
    thumbnails.push(...(await thumbnailsOf(own.opened, rows.slice(start, start + count), smallSide(own.opened))));
    if (own !== map) return;
    view.restyle({ thumbnails });
  }
}

/** Fetch larger thumbnails of what is seen close up. If they do not come, the small ones stay. */
async function sharpen() {
  const own = map;
  if (!own?.opened || own.sharpening || view.gliding) return;
  const small = smallSide(own.opened);
  if (small === own.opened.sharpest || view.side < 1.4 * small) return;
  const inSight = view.rowsWithin();
  const rows = inSight.filter((row) => !view.sharp.has(row)).slice(0, SHARP_AT_ONCE);
  if (!rows.length) return;
  own.sharpening = true;
  const found = await thumbnailsOf(own.opened, rows, own.opened.sharpest).catch(() => pause(RETRY));
  own.sharpening = false;
  if (own !== map || !found) return;
  if (view.sharp.size > MOST_SHARP + inSight.length) view.sharp.clear();
  rows.forEach((row, place) => view.sharp.set(row, found[place]));
  view.repaint();
}

// Colours

function colourOf({ ordered, values }, place) {
  if (ordered && values.length > 3) return `hsl(${250 - (250 * place) / (values.length - 1)} 80% 50%)`;
  return PALETTE[place] ?? `hsl(${(137.5 * place) % 360} 65% ${[68, 34, 52][place % 3]}%)`;
}

function colourBy(colouring = null) {
  Object.assign(map, { colouring, only: null });
  const colours = colouring?.values.map((_, place) => colourOf(colouring, place)) ?? [];
  view.restyle({ colours: colouring?.places.map((place) => colours[place]) ?? [], dimmed: [] });
  drawControls();
}

function drawLegend() {
  const legend = one(".legend");
  const { colouring } = map;
  if (legend.colouring !== colouring) {
    legend.colouring = colouring;
    const entries = colouring?.values.slice(0, MOST_IN_LEGEND).map((value, place) => {
      const entry = make("button", { place, title: "Show only these" });
      entry.style.setProperty("--colour", colourOf(colouring, place));
      entry.append(value, make("small", { textContent: colouring.ordered ? "" : colouring.counts[place] }));
      return entry;
    });
    const isLong = !colouring?.ordered && entries?.length > PALETTE.length; // so that a name can be found
    if (isLong) entries.sort((one, other) => one.firstChild.data.localeCompare(other.firstChild.data));
    legend.replaceChildren(...(entries ?? []));
  }
  for (const entry of legend.children) set(entry, { ariaPressed: String(entry.place === map.only) });
}

function nameOf(row) {
  const label = map.colouring?.values[map.colouring.places[row]];
  return [map.opened.names[row], label].filter(Boolean).join("\n");
}

// The chosen picture

function choosePicture(row) {
  map.row = row;
  view.mark(row);
  if (row === null) return fill({ chosen: "" });
  forMap(async (own) => {
    const { part } = own;
    const reply = await ask("choose", { token: own.opened.token, row, part });
    if (own !== map || own.row !== row || own.part !== part) return;
    fill(reply.slots);
    view.mark(row, reply.neighbours);
  });
}

function drawControls() {
  set(one(".sources"), { hidden: !loaded.map.hasYours });
  set(one(".withheld"), { textContent: loaded.map.withheld });
  set(one(".colours"), { hidden: !map.opened?.labels.length });
  set(one("[data-action=remap]"), { hidden: map.option.save === loaded.option.save });
  all("input[name=source]").forEach((radio) => set(radio, { checked: (radio.value === "yours") === map.yours }));
  all("input[name=layout]").forEach((radio) => set(radio, { checked: radio.value === map.part }));
  drawLegend();
}

tab = {
  load: ({ model }) => ask("show", { model }, { patience: 2 * PATIENCE }),
  draw() {
    drawMenu();
    if (!loaded) return;
    fill(loaded.slots);
    if (map?.option.model !== loaded.option.model) openMap(loaded.option, loaded.map.yours);
    drawControls();
  },
  carry: () => ({}),
  newer: sync,
};

on("change", "input[name=source]", ({ value }) => openMap(loaded.option, value === "yours"));
on("change", "input[name=layout]", ({ value }) => {
  map.part = value;
  forMap(layOut);
});
colourMenu.addEventListener("change", () => colourBy(map.opened.labels[colourMenu.value]));
on("click", ".legend button", ({ place }) => {
  map.only = map.only === place ? null : place;
  view.restyle({ dimmed: map.only === null ? [] : map.colouring.places.map((each) => each !== place) });
  drawLegend();
});
on("click", ".atlas [data-row]", (button) => {
  const row = Number(button.dataset.row);
  choosePicture(row);
  if (view.cells.length) view.visit(row);
  view.canvas.focus({ preventScroll: true }); // the button may be about to go
  if (!button.closest("aside")) view.canvas.scrollIntoView({ block: "nearest", behavior: "smooth" });
});
on("click", "[data-open]", ({ dataset }) =>
  attempt(async () => {
    const { name, content } = await ask("picture_file", { token: map.opened.token, row: map.row });
    openIn(dataset.open, new File([await (await fetch(content)).blob()], name));
  }),
);
onAction("zoom-in", () => view.zoom(ZOOM_STEP));
onAction("zoom-out", () => view.zoom(1 / ZOOM_STEP));
onAction("fit", () => view.fit());
onAction("retry", () => openMap(loaded.option, map.yours));
onAction("remap", () => openMap(loaded.option, map.yours));
watchMenu({});
