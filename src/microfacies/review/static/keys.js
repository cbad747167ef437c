// The keyboard, and the buttons that do the same.

import { accept, decide, dismiss, storeNote, undo } from "./changes.js";
import { openClasses } from "./dialogs.js";
import { $ } from "./dom.js";
import { back, filter, show, skip } from "./moves.js";
import { digitOf } from "./panel.js";
import { state } from "./state.js";
import { toggleEvidence, turn } from "./viewer.js";
import { toggle, zoom } from "./zoom.js";

const ALWAYS = { u: undo, b: back, arrowup: back, c: openClasses, escape: dismiss };
const ON_A_SPECIMEN = {
  enter: accept,
  x: () => decide(null),
  s: skip,
  arrowdown: skip,
  n: () => $("note").focus(),
  e: toggleEvidence,
  z: toggle,
};
/** Only these repeat: a key that is held down must not label a run of specimens. */
const REPEATING = {
  arrowleft: () => turn(-1),
  arrowright: () => turn(1),
  "+": () => zoom(1.5),
  "=": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
};

function actionOf(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? undo : null;
  if (event.altKey) return null;
  if (!state.current) return ALWAYS[key];
  // By its place as well, because a French keyboard's top row gives no digits without Shift.
  const digit = event.code.match(/^Digit(\d)$/)?.[1] ?? key;
  const picked = state.classes.find((_, at) => digitOf(at) === digit);
  return picked ? () => decide(picked.name) : (ALWAYS[key] ?? ON_A_SPECIMEN[key] ?? REPEATING[key]);
}

document.onkeydown = (event) => {
  const { target, key } = event;
  if (document.querySelector("dialog[open]") || target.matches("textarea, select")) return;
  if (key === "Enter" && target.matches("button, summary")) return;
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || Object.values(REPEATING).includes(action)) action();
};

// A click leaves no focus behind, so that Enter still accepts.
document.onmousedown = (event) => {
  if (!event.target.closest("button, summary") || event.target.closest("dialog")) return;
  event.preventDefault();
  document.activeElement.blur();
};

let noted = null;
$("note").onfocus = () => (noted = state.current);
$("note").oninput = () => (noted.draft = $("note").value);
$("note").onblur = () => storeNote(noted);
$("note").onkeydown = (event) => {
  const isEnd = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
  if (!isEnd || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  $("note").blur();
};

for (const name of ["status", "class", "well"]) {
  $(`filter-${name}`).onchange = ({ target }) => {
    target.blur();
    filter(name, target.value);
  };
}
$("rows").onclick = ({ target }) => {
  const row = target.closest(".row");
  if (row) show(state.specimens[row.dataset.number]);
};
$("classes").onclick = ({ target }) => {
  const button = target.closest("button");
  if (button) decide(button.value);
};
$("accept").onclick = accept;
$("unrecognisable").onclick = () => decide(null);
$("skip").onclick = skip;
$("undo").onclick = undo;
$("edit-classes").onclick = openClasses;
$("alert-close").onclick = dismiss;
