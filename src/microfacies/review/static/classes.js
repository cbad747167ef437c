// The dialog in which classes are added, renamed, merged and removed.

import { changeClasses, undo, waitForChanges } from "./changes.js";
import { $, count, make, makeKey, makeSwatch, offer, redraw, tell } from "./dom.js";
import { showGrid } from "./moves.js";
import { state } from "./state.js";

const refuse = (error) => ($("classes-error").textContent = error.message);

export function openClasses() {
  $("classes-title").textContent = state.classes.length ? "Classes" : "Name the classes";
  $("classes-error").textContent = $("classes-last").textContent = $("class-name").value = "";
  $("classes-grid").hidden = state.classes.length > 0;
  $("classes-undo").hidden = !state.classes.length;
  redraw($("presets"), state.presets, () =>
    Object.entries(state.presets).map(([title, add]) => {
      const parts = [make("strong", {}, title), make("small", {}, add.join(", "))];
      return make("button", { onclick: () => apply(() => changeClasses({ add }, refuse)) }, ...parts);
    }),
  );
  drawClasses();
  $("classes-dialog").showModal();
}

/** Wait for a change, and show how it went. */
async function apply(work, text = "") {
  $("classes-error").textContent = "";
  tell("");
  await work();
  const error = $("classes-error").textContent;
  if (!error && text) tell(text);
  $("classes-last").textContent = $("last").textContent;
  drawClasses();
  // Done may have closed the dialog before the refusal came.
  if (error) $("classes-dialog").showModal();
}

function rename(old, name) {
  const isMerge = state.classes.some((each) => each.name === name);
  const text = isMerge ? `Merged ${old} into ${name}` : `Renamed ${old} to ${name}`;
  if (!name || name === old) drawClasses();
  else apply(() => changeClasses({ rename: [old, name] }, refuse), text);
}

function drawClasses() {
  $("classes-help").hidden = !state.classes.length;
  $("presets").hidden = state.classes.some((each) => each.used);
  $("class-list").replaceChildren(...state.classes.map(makeRow));
}

function makeRow({ name, colour, used, key }) {
  const field = make("input", { value: name, maxLength: 80, ariaLabel: `Name of ${name}` });
  field.onchange = () => rename(name, field.value.trim());
  const merge = make("select", { ariaLabel: `Merge ${name} into`, onchange: () => rename(name, merge.value) });
  const others = state.classes.filter((each) => each.name !== name).map((each) => [each.name, each.name]);
  offer(merge, [["", "Merge…"], ...others], "");
  const onclick = () => apply(() => changeClasses({ remove: name }, refuse), `Removed ${name}`);
  const title = used ? "It is in use. Merge it into another class instead." : "Remove";
  const remove = make("button", { ariaLabel: `Remove ${name}`, title, disabled: used, onclick }, "×");
  const labels = make("small", {}, count(state.specimens.filter((each) => each.label === name).length, "label"));
  return make("div", { className: "class" }, makeKey(key ?? "–"), makeSwatch(colour), field, labels, merge, remove);
}

$("class-form").onsubmit = (event) => {
  event.preventDefault();
  const name = $("class-name").value.trim();
  $("class-name").value = "";
  if (name) apply(() => changeClasses({ add: [name] }, refuse));
  else $("classes-dialog").close();
};
// A name that was typed but not added is not thrown away.
$("classes-done").onclick = () => $("class-form").requestSubmit();
$("classes-grid").onclick = async () => {
  $("class-form").requestSubmit();
  await waitForChanges(); // The groups depend on the number of classes.
  showGrid();
};
$("classes-undo").onclick = () => apply(() => undo(refuse));
