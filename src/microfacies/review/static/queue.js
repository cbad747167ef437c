// The list on the left. Only the rows in sight exist, so its length costs nothing.

import { $, make, redraw } from "./dom.js";
import { getQueue } from "./filters.js";
import { state } from "./state.js";
import { makeCaption, summarise } from "./wording.js";

const ROW_HEIGHT = 46;
let listed = [];

export function drawQueue() {
  listed = getQueue();
  $("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  $("queue").setAttribute("aria-activedescendant", `row-${state.current?.number}`);
  drawRows();
}

export function scrollToCurrent() {
  const { scrollTop, clientHeight } = $("queue");
  const top = Math.max(0, listed.indexOf(state.current)) * ROW_HEIGHT;
  $("queue").scrollTop = Math.min(top, Math.max(scrollTop, top + 2 * ROW_HEIGHT - clientHeight));
}

/** The specimen that `key` moves to while the list has the focus; undefined for other keys. */
export function findRow(key) {
  const page = Math.floor($("queue").clientHeight / ROW_HEIGHT);
  const steps = { arrowup: -1, arrowdown: 1, pageup: -page, pagedown: page, home: -Infinity, end: Infinity };
  return listed[Math.max(0, Math.min(listed.length - 1, listed.indexOf(state.current) + steps[key]))];
}

function drawRows() {
  const first = Math.max(0, Math.floor($("queue").scrollTop / ROW_HEIGHT) - 4);
  const shown = listed.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 8);
  const summaries = shown.map(summarise);
  redraw($("rows"), [first, state.current?.number, summaries], () =>
    shown.map((specimen, at) => makeRow(specimen, summaries[at], first + at)),
  );
}

function makeRow(specimen, summary, at) {
  const ariaSelected = specimen === state.current;
  const properties = { id: `row-${specimen.number}`, className: "row", role: "option", ariaSelected };
  const row = make("div", { ...properties, specimen }, ...makeCaption(summary));
  row.style.top = `${at * ROW_HEIGHT}px`;
  return row;
}

$("queue").onscroll = drawRows;
