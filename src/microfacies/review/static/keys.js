// The keyboard, and the buttons that do the same.

import { acceptMain, acceptMixture, acceptModel, decide, dismiss, storeNote, undo } from "./changes.js";
import { openClasses } from "./classes.js";
import { $ } from "./dom.js";
import { dismissSaved, drawStored } from "./frame.js";
import { findGridMove, getCursor, GRID_KEYS, reselect } from "./grid.js";
import { back, filter, pick, showGrid, showQueue, skip } from "./moves.js";
import { findRow } from "./queue.js";
import { remember, state } from "./state.js";
import { toggleEvidence, turn } from "./viewer.js";
import { toggle, zoom } from "./zoom.js";

function escape() {
  if (!$("alert").hidden) dismiss();
  else if (!$("saved").hidden) dismissSaved();
  else if (state.isGrid) reselect([]);
}

function showAlike() {
  const specimen = state.current ?? (state.isGrid && getCursor());
  if (!specimen) return;
  state.filters.name = $("filter-name").value = ""; // Its look-alikes have other names.
  showGrid(specimen);
}

const ALWAYS = {
  enter: acceptMain,
  x: () => decide(null),
  u: () => undo(),
  b: back,
  arrowup: back,
  c: openClasses,
  g: () => (state.isGrid ? showQueue() : showGrid()),
  l: showAlike,
  "/": () => $("filter-name").select(),
  escape,
};
const ON_A_SPECIMEN = {
  a: acceptModel,
  m: acceptMixture,
  s: skip,
  arrowdown: skip,
  n: () => $("note").focus(),
  e: toggleEvidence,
  z: toggle,
};
const ON_THE_PICTURE = {
  arrowleft: () => turn(-1),
  arrowright: () => turn(1),
  "+": () => zoom(1.5),
  "=": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
};

/** Only these repeat: a key that is held down must not label a run of specimens. */
function findMove(key, { target, shiftKey }) {
  if (state.isGrid) return findGridMove(key, shiftKey);
  const row = target === $("queue") && findRow(key);
  return row ? () => pick(row) : state.current && ON_THE_PICTURE[key];
}

function findAction(key, { code }) {
  // By its place as well, because a French keyboard's top row gives no digits without Shift.
  const digit = key === "/" ? key : (code.match(/^Digit(\d)$/)?.[1] ?? key);
  const picked = state.classes.find((each) => each.key === digit);
  if (picked) return () => decide(picked.name);
  return (state.isGrid ? GRID_KEYS[key] : state.current && ON_A_SPECIMEN[key]) ?? ALWAYS[key];
}

document.onkeydown = (event) => {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (key === "enter" && event.repeat) return event.preventDefault(); // It would press a button again.
  if (document.querySelector("dialog[open]") || target.matches("textarea, select, [type=search]")) return;
  if (event.altKey || (["enter", " "].includes(key) && target.matches("button, summary"))) return;
  const isCommand = event.ctrlKey || event.metaKey;
  const move = !isCommand && findMove(key, event);
  const action = isCommand ? key === "z" && !event.shiftKey && ALWAYS.u : move || findAction(key, event);
  if (!action) return;
  event.preventDefault();
  if (move || !event.repeat) action();
};

// A click leaves no focus behind, so that Enter still accepts.
document.onmousedown = (event) => {
  if (!event.target.closest("button, summary") || event.target.closest("dialog")) return;
  event.preventDefault();
  document.activeElement.blur();
};

// However slow a double click is, its second half decides nothing.
document.addEventListener("click", (event) => {
  const isDecision = event.target.closest("#choices, #remark, #unrecognisable");
  if (isDecision && event.detail > 1) event.stopPropagation();
}, { capture: true });

let noted = null;
$("note").onfocus = () => (noted = state.current);
$("note").oninput = () => {
  state.drafts.set(noted.name, $("note").value);
  remember();
  drawStored();
};
$("note").onblur = () => storeNote(noted);
$("note").onkeydown = (event) => {
  const isEnd = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
  if (!isEnd || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  $("note").blur();
};

$("filter-name").oninput = ({ target }) => filter("name", target.value.trim());
$("filter-name").onkeydown = ({ key }) => {
  if (key === "Enter" || key === "ArrowDown") $(state.isGrid ? "grid" : "queue").focus();
};
for (const name of ["status", "class", "well", "order"]) {
  $(`filter-${name}`).onchange = ({ target }) => {
    target.blur();
    filter(name, target.value);
  };
}
$("rows").onclick = ({ target }) => {
  const row = target.closest(".row");
  if (row) pick(row.specimen);
};
$("classes").onclick = ({ target }) => {
  const button = target.closest("button");
  if (button) decide(button.value);
};
$("accept").onclick = acceptMain;
$("accept-model").onclick = acceptModel;
$("accept-mixture").onclick = acceptMixture;
$("unrecognisable").onclick = ALWAYS.x;
$("skip").onclick = () => (state.isGrid ? GRID_KEYS.s : skip)();
$("undo").onclick = ALWAYS.u;
$("edit-classes").onclick = openClasses;
$("alike").onclick = showAlike;
$("to-queue").onclick = showQueue;
$("to-grid").onclick = () => showGrid();
$("alert-close").onclick = dismiss;
$("saved-close").onclick = dismissSaved;
