// What is on show: one specimen, or the grid.

import { $ } from "./dom.js";
import { clearDetails, drawDetails } from "./examples.js";
import { drawFilters, getQueue, getUpcoming, passes } from "./filters.js";
import { drawFrame } from "./frame.js";
import { advanceGrid, drawGrid, fillGrid } from "./grid.js";
import { drawPanel } from "./panel.js";
import { abandon } from "./pictures.js";
import { followView } from "./plug.js";
import { drawQueue, scrollToCurrent } from "./queue.js";
import { isDone, remember, select, state } from "./state.js";
import { fillStrip, open, prefetch } from "./viewer.js";

const AHEAD = 3;
/** The main picture has the processor to itself for this many milliseconds. */
const HEAD_START = 60;
let rest = null;

export function draw() {
  drawFrame();
  drawFilters();
  drawPanel();
  if (state.isGrid) return drawGrid();
  drawQueue();
  followView();
  if (!rest) getUpcoming().slice(0, AHEAD).forEach((each, at) => prefetch(each, at === 0));
}

function showTheRest(specimen) {
  rest = null;
  fillStrip(specimen);
  drawDetails(specimen);
  draw();
}

export function show(specimen, { leavesTrail = true, isPicked = false, isGrid = false } = {}) {
  $("note").blur();
  if (leavesTrail && state.current && state.current !== specimen) state.trail.push(state.current);
  Object.assign(state, { current: specimen ?? null, offered: specimen?.guess, isPicked, isGrid });
  state.selected.clear();
  document.body.classList.toggle("showing", Boolean(specimen));
  document.body.classList.toggle("grid", isGrid);
  abandon();
  clearTimeout(rest);
  rest = null;
  if (specimen) {
    select(specimen);
    $("name").textContent = $("name").title = specimen.name;
    open(specimen);
    clearDetails();
    rest = setTimeout(showTheRest, HEAD_START, specimen);
  }
  draw();
  scrollToCurrent();
  remember();
}

export const pick = (specimen) => show(specimen, { isPicked: true });
export const showQueue = () => show(getQueue()[0]);

/** With `like`, the grid holds the specimens that look most like that one. */
export function showGrid(like) {
  show(null, { isGrid: true });
  return fillGrid(like);
}

export function advance() {
  const { current } = state;
  if (state.isGrid) advanceGrid();
  else show(getUpcoming()[0] ?? (current && passes(current) ? current : null));
}

export function skip() {
  const { current, skipped } = state;
  skipped.delete(current);
  if (current && !isDone(current)) skipped.add(current);
  advance();
}

export function back() {
  if (state.trail.length) show(state.trail.pop(), { leavesTrail: false });
}

export function filter(name, value) {
  state.filters[name] = value;
  state.current = null;
  if (state.isGrid) showGrid();
  else showQueue();
}
