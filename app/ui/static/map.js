// A canvas of thumbnails on a grid, which pans and zooms. It knows a picture by its row, and asks Python for nothing.

const MOSAIC_CELLS = [4, 8, 16]; // device pixels. Seen from afar, the map is one picture that was painted beforehand
const LARGEST_CELL = 220; // CSS pixels, as are the next
const CLOSE_CELL = 44;
const DRAG_FROM = 5;
const GLIDE = 220; // milliseconds
const ZOOM_STEP = 1.8;

class MapView {
  cells = []; // each picture's column and row
  size = [1, 1];
  byCell = new Map();
  thumbnails = []; // each picture's sheet, and its left, top and side there
  sharp = new Map(); // larger ones, of the pictures that were seen close up
  colours = []; // each picture's frame, if it has one
  dimmed = [];
  chosen = null;
  neighbours = [];
  mosaics = new Map();
  camera = { x: 0, y: 0, cell: 1 }; // the point of the grid in the middle of the canvas, and a cell's side in CSS pixels
  fitted = true; // until the visitor moves the camera
  gliding = null;
  pointers = new Map();
  travelled = 0;

  /** `onChoose` gets a row, or null for a click beside the pictures. `onPaint` runs after every frame. */
  constructor(canvas, { onChoose, onPaint, nameOf }) {
    Object.assign(this, { canvas, onChoose, onPaint, nameOf });
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", (event) => this.pointers.delete(event.pointerId));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.key(event));
    new ResizeObserver(() => this.resize()).observe(canvas);
  }

  // What is shown

  clear() {
    Object.assign(this, { thumbnails: [], sharp: new Map(), colours: [], dimmed: [], chosen: null, neighbours: [] });
    this.place([]);
  }

  place(cells) {
    this.cells = cells;
    this.size = [0, 1].map((axis) => cells.reduce((most, cell) => Math.max(most, cell[axis] + 1), 1));
    this.byCell = new Map(cells.map(([x, y], row) => [y * this.size[0] + x, row]));
    this.fitted = true;
    this.gliding = null;
    this.mosaics.clear();
    this.resize();
  }

  /** Change `thumbnails`, `colours` or `dimmed`. */
  restyle(properties) {
    Object.assign(this, properties);
    this.mosaics.clear();
    this.repaint();
  }

  mark(chosen, neighbours = []) {
    Object.assign(this, { chosen, neighbours });
    this.repaint();
  }

  // The camera

  get whole() {
    const [columns, rows] = this.size;
    const cell = Math.min(this.width / (columns + 1), this.height / (rows + 1), LARGEST_CELL / 2);
    return { x: columns / 2, y: rows / 2, cell };
  }

  resize() {
    if (!this.canvas.clientWidth) return; // another tab is in view
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
    if (this.fitted) this.camera = this.whole;
    this.repaint();
  }

  limited({ x, y, cell }) {
    const within = (value, least, most) => Math.max(least, Math.min(most, value));
    const [columns, rows] = this.size;
    return { x: within(x, 0, columns), y: within(y, 0, rows), cell: within(cell, this.whole.cell, LARGEST_CELL) };
  }

  look(camera) {
    this.camera = this.limited(camera);
    this.fitted = false;
    this.gliding = null;
    this.repaint();
  }

  glide(camera) {
    if (matchMedia("(prefers-reduced-motion)").matches) return this.look(camera);
    this.fitted = false;
    this.gliding = { from: this.camera, to: this.limited(camera), start: performance.now() };
    this.repaint();
  }

  fit() {
    this.glide(this.whole);
    this.fitted = true;
  }

  zoom(factor) {
    const camera = this.gliding?.to ?? this.camera;
    this.glide({ ...camera, cell: camera.cell * factor });
  }

  visit(row) {
    const [x, y] = this.cells[row];
    this.glide({ x: x + 0.5, y: y + 0.5, cell: Math.max(this.camera.cell, CLOSE_CELL) });
  }

  /** Zoom by `factor`, and bring what lay under one point of the canvas to another. */
  carry(from, to, factor) {
    const [x, y] = this.gridAt(from);
    const { cell } = this.limited({ ...this.camera, cell: this.camera.cell * factor });
    this.look({ x: x - (to[0] - this.width / 2) / cell, y: y - (to[1] - this.height / 2) / cell, cell });
  }

  gridAt([left, top]) {
    const { x, y, cell } = this.camera;
    return [x + (left - this.width / 2) / cell, y + (top - this.height / 2) / cell];
  }

  /** The rows of the pictures that lie between two points of the canvas. */
  rowsWithin(topLeft = [0, 0], bottomRight = [this.width, this.height]) {
    const [left, top] = this.gridAt(topLeft).map((value) => Math.max(0, Math.floor(value)));
    const [right, bottom] = this.gridAt(bottomRight).map((value, axis) => Math.min(value, this.size[axis]));
    const rows = [];
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        const row = this.byCell.get(y * this.size[0] + x);
        if (row !== undefined) rows.push(row);
      }
    }
    return rows;
  }

  /** The picture nearest to a point of the canvas, if one is within `reach` pixels of it. */
  rowAt([left, top], reach = DRAG_FROM) {
    const [x, y] = this.gridAt([left, top]);
    const distance = (row) => Math.hypot(this.cells[row][0] + 0.5 - x, this.cells[row][1] + 0.5 - y);
    const near = this.rowsWithin([left - reach, top - reach], [left + reach, top + reach]);
    return near.reduce((best, row) => (best === null || distance(row) < distance(best) ? row : best), null);
  }

  middleRow() {
    return this.rowAt([this.width / 2, this.height / 2], this.width);
  }

  // Gestures

  press(event) {
    if (event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    this.travelled = this.pointers.size > 1 ? Infinity : 0;
  }

  move(event) {
    const point = [event.offsetX, event.offsetY];
    if (!this.pointers.has(event.pointerId)) {
      const row = this.rowAt(point);
      set(this.canvas, { title: row === null ? "" : this.nameOf(row) });
      set(this.canvas.style, { cursor: row === null ? "" : "pointer" });
      return;
    }
    const before = this.grip();
    this.pointers.set(event.pointerId, point);
    const after = this.grip();
    this.travelled += Math.hypot(after.middle[0] - before.middle[0], after.middle[1] - before.middle[1]);
    this.carry(before.middle, after.middle, after.span / before.span);
  }

  /** Where one or two fingers hold the map, and how far apart they are. */
  grip() {
    const [first, second = first] = this.pointers.values();
    const middle = [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];
    return { middle, span: Math.max(1, Math.hypot(first[0] - second[0], first[1] - second[1])) };
  }

  release(event) {
    if (this.pointers.delete(event.pointerId) && this.travelled < DRAG_FROM) {
      this.onChoose(this.rowAt([event.offsetX, event.offsetY]));
    }
  }

  wheel(event) {
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    if (pixels > 0 && !event.ctrlKey && this.camera.cell <= this.whole.cell) return; // so the page scrolls on
    event.preventDefault();
    const point = [event.offsetX, event.offsetY];
    const rate = event.ctrlKey && Math.abs(pixels) < 50 ? 0.01 : 0.002; // a pinch on a touchpad comes in small steps
    this.carry(point, point, Math.exp(-rate * pixels));
  }

  key(event) {
    const pan = (across, down) => {
      const { x, y, cell } = this.gliding?.to ?? this.camera;
      const step = Math.max(1, CLOSE_CELL / cell);
      this.glide({ x: x + across * step, y: y + down * step, cell });
    };
    const action = {
      ArrowLeft: () => pan(-1, 0),
      ArrowRight: () => pan(1, 0),
      ArrowUp: () => pan(0, -1),
      ArrowDown: () => pan(0, 1),
      "+": () => this.zoom(ZOOM_STEP),
      "=": () => this.zoom(ZOOM_STEP),
      "-": () => this.zoom(1 / ZOOM_STEP),
      Enter: () => this.onChoose(this.middleRow()),
      Escape: () => this.onChoose(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  // Painting

  repaint() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (!this.width) return;
      if (this.gliding) this.advance();
      this.paint();
      this.onPaint();
    });
  }

  advance() {
    const { from, to, start } = this.gliding;
    const left = Math.max(0, 1 - (performance.now() - start) / GLIDE) ** 2;
    const between = (name) => to[name] + (from[name] - to[name]) * left;
    this.camera = { x: between("x"), y: between("y"), cell: to.cell * (from.cell / to.cell) ** left };
    if (left) this.repaint();
    else this.gliding = null;
  }

  /** A cell's side in device pixels. */
  get side() {
    return this.camera.cell * devicePixelRatio;
  }

  paint() {
    const { canvas, side } = this;
    set(canvas, { width: Math.round(this.width * devicePixelRatio), height: Math.round(this.height * devicePixelRatio) });
    const pen = canvas.getContext("2d");
    const origin = [canvas.width / 2 - this.camera.x * side, canvas.height / 2 - this.camera.y * side];
    pen.clearRect(0, 0, canvas.width, canvas.height);
    const mosaicCell = MOSAIC_CELLS.find((each) => each >= side);
    if (mosaicCell) {
      pen.imageSmoothingEnabled = true;
      pen.drawImage(this.mosaic(mosaicCell), ...origin, this.size[0] * side, this.size[1] * side);
    } else {
      this.paintPictures(pen, this.rowsWithin(), origin, side);
    }
    if (this.chosen !== null && this.cells.length) this.paintMarks(pen, origin, side);
  }

  mosaic(side) {
    if (!this.mosaics.has(side)) {
      const canvas = make("canvas", { width: this.size[0] * side, height: this.size[1] * side });
      this.paintPictures(canvas.getContext("2d"), this.cells.keys(), [0, 0], side);
      this.mosaics.set(side, canvas);
    }
    return this.mosaics.get(side);
  }

  paintPictures(pen, rows, origin, side) {
    const outer = side - Math.floor(side / 20);
    const frame = Math.max(1, side / 14);
    for (const row of rows) {
      const left = origin[0] + this.cells[row][0] * side;
      const top = origin[1] + this.cells[row][1] * side;
      const colour = this.colours[row];
      const thumbnail = (side > MOSAIC_CELLS.at(-1) && this.sharp.get(row)) || this.thumbnails[row];
      pen.globalAlpha = this.dimmed[row] ? 0.1 : 1;
      if (colour || !thumbnail) {
        pen.fillStyle = colour ?? "#8886";
        pen.fillRect(left, top, outer, outer);
      }
      if (!thumbnail) continue;
      const inset = colour ? frame : 0;
      const inner = outer - 2 * inset;
      const [sheet, x, y, size] = thumbnail;
      pen.imageSmoothingEnabled = size > 32 || inner < 2 * size; // an icon keeps its pixels
      pen.drawImage(sheet, x, y, size, size, left + inset, top + inset, inner, inner);
    }
    pen.globalAlpha = 1;
  }

  /** A box around the chosen picture and a thinner one around each neighbour, on a halo that shows on any picture. */
  paintMarks(pen, origin, side) {
    const style = getComputedStyle(this.canvas);
    const box = (row, width) => {
      const [x, y] = this.cells[row];
      const gap = Math.floor(side / 20);
      const place = [origin[0] + x * side - 1, origin[1] + y * side - 1, side - gap + 2, side - gap + 2];
      for (const [colour, halo] of [[style.backgroundColor, 2], [style.color, 0]]) {
        pen.strokeStyle = colour;
        pen.lineWidth = (width + halo) * devicePixelRatio;
        pen.strokeRect(...place);
      }
    };
    this.neighbours.forEach((row) => box(row, 2.5));
    box(this.chosen, 5);
  }
}
