// The list on the left and its filters. Only the rows in sight exist, so its length costs nothing.

import { $, make, named, percent, redraw, tail } from "./dom.js";
import {
  classOf, colourOf, decisionOf, isDone, isLabelling, queue, state, STATUS_FILTERS, STATUS_NAMES,
} from "./state.js";

const ROW_HEIGHT = 46;
const ACTIONS = { accepted: "Accepted", corrected: "Corrected" };
let listed = [];

export function drawQueue() {
  listed = queue();
  const byLearner = state.isSpreading ? "A spread of the collection" : "Least sure first";
  $("queue-title").textContent = isLabelling() ? byLearner : "Doubtful first";
  $("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  drawRows();
  drawFilters();
}

export function scrollToCurrent() {
  const { scrollTop, clientHeight } = $("queue");
  const top = Math.max(0, listed.indexOf(state.current)) * ROW_HEIGHT;
  $("queue").scrollTop = Math.min(top, Math.max(scrollTop, top + 2 * ROW_HEIGHT - clientHeight));
}

function drawRows() {
  const first = Math.max(0, Math.floor($("queue").scrollTop / ROW_HEIGHT) - 4);
  const shown = listed.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 8).map(summary);
  redraw($("rows"), [first, shown], () => shown.map((each, at) => row(each, first + at)));
}

function summary(specimen) {
  const { number, name } = specimen;
  const guess = specimen === state.current ? state.offered : specimen.guess;
  const decision = decisionOf(specimen);
  const label = classOf(specimen, guess);
  let text = label ?? (decision ? "Not recognisable" : "No label yet");
  if (!decision && !specimen.given && guess?.predicted) text += ` ${percent(guess.confidence)}`;
  let tag = ["", ""];
  if (isDone(specimen)) tag = ["decided", ACTIONS[decision?.action] ?? "Labelled"];
  else if (state.skipped.has(specimen)) tag = ["", "Skipped"];
  else if (guess?.disagrees) tag = ["review", "Model differs"];
  else if (guess && guess.status !== "accepted") tag = [guess.status, STATUS_NAMES[guess.status]];
  if (guess?.status === "failed" && !label) text = "No picture";
  return { number, name, text, tag, colour: colourOf(label), isCurrent: specimen === state.current };
}

function row({ number, name, text, tag, colour, isCurrent }, at) {
  const badge = make("span", { className: `tag ${tag[0]}` }, tag[1]);
  const parts = [tail("span", name), named(text, colour), badge];
  const element = make("div", { className: "row", ariaCurrent: isCurrent }, ...parts);
  element.dataset.number = number;
  element.style.top = `${at * ROW_HEIGHT}px`;
  return element;
}

function drawFilters() {
  const statuses = Object.entries(STATUS_FILTERS)
    .map(([key, [name, test]]) => [key, name, state.specimens.filter(test).length])
    .filter(([key, , count]) => count || key === "open" || key === state.filters.status)
    .map(([key, name, count]) => [key, `${name} (${count})`]);
  offer("status", statuses);
  offer("class", [["", "All classes"], ...state.classes.map(({ name }) => [name, name])]);
  offer("well", [["", "All wells"], ...state.wells.map((well) => [well, well])]);
  $("filter-well").hidden = !state.wells.length;
}

function offer(filter, choices) {
  const select = $(`filter-${filter}`);
  redraw(select, choices, () => choices.map(([value, text]) => new Option(text, value)));
  if (select.value !== state.filters[filter]) select.value = state.filters[filter];
}

$("queue").onscroll = drawRows;
