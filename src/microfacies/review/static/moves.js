// Which specimen is on show.

import { $ } from "./dom.js";
import { clearDetails, drawDetails } from "./examples.js";
import { drawPanel } from "./panel.js";
import { abandon } from "./pictures.js";
import { drawQueue, scrollToCurrent } from "./queue.js";
import { isDone, passes, queue, remember, revisionOf, state, upcoming } from "./state.js";
import { fillStrip, open, prefetch } from "./viewer.js";

const AHEAD = 3;
/** The main picture has the processor to itself for this many milliseconds. */
const HEAD_START = 60;
let rest = null;

export function draw() {
  state.offered ??= state.current?.guess;
  drawQueue();
  drawPanel();
  if (!rest) upcoming().slice(0, AHEAD).forEach((each, at) => prefetch(each, at === 0));
}

function showTheRest(specimen) {
  rest = null;
  fillStrip(specimen);
  drawDetails(specimen);
  draw();
}

export function show(specimen, leavesTrail = true) {
  if (leavesTrail && state.current && state.current !== specimen) state.trail.push(state.current);
  Object.assign(state, { current: specimen ?? null, offered: specimen?.guess });
  document.body.classList.toggle("showing", Boolean(specimen));
  abandon();
  clearTimeout(rest);
  rest = null;
  if (specimen) {
    // A change is made against what the user saw on opening it, not against later news.
    specimen.seen = revisionOf(specimen);
    $("note").blur();
    $("name").textContent = $("name").title = specimen.name;
    open(specimen);
    clearDetails();
    rest = setTimeout(showTheRest, HEAD_START, specimen);
  }
  draw();
  scrollToCurrent();
  remember();
}

export function advance() {
  const { current } = state;
  show(upcoming()[0] ?? (current && passes(current) ? current : null));
}

export function skip() {
  state.skipped.delete(state.current);
  if (!isDone(state.current)) state.skipped.add(state.current);
  advance();
}

export function back() {
  if (state.trail.length) show(state.trail.pop(), false);
}

export function filter(name, value) {
  state.filters[name] = value;
  state.current = null;
  show(queue()[0]);
}
