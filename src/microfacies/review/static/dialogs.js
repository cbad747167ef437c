// Naming the classes, saving the model and exporting.

import { $, announce, make, named, redraw } from "./dom.js";
import { draw } from "./moves.js";
import { digitOf } from "./panel.js";
import { change, post, request } from "./server.js";
import { state } from "./state.js";

/** Run `work`, and put what goes wrong in the element `id`. */
async function reporting(id, work) {
  $(id).textContent = "";
  await work().catch((error) => ($(id).textContent = error.message));
}

export function openClasses() {
  $("classes-title").textContent = state.classes.length ? "Classes" : "Name the classes";
  $("classes-error").textContent = $("class-name").value = "";
  redraw($("presets"), state.presets, () =>
    Object.entries(state.presets).map(([title, add]) => {
      const parts = [make("strong", {}, title), make("small", {}, add.join(", "))];
      return make("button", { onclick: () => changeClasses({ add }) }, ...parts);
    }),
  );
  drawClasses();
  $("classes-dialog").showModal();
}

function drawClasses() {
  const chips = state.classes.map(({ name, colour, used }, at) => {
    const onclick = () => changeClasses({ remove: name });
    const remove = !used && make("button", { ariaLabel: `Remove ${name}`, onclick }, "×");
    const key = digitOf(at) && make("kbd", {}, digitOf(at));
    return make("span", { className: "chip" }, key, named(name, colour), remove);
  });
  $("class-list").replaceChildren(...chips);
}

const changeClasses = (content) =>
  reporting("classes-error", async () => {
    await change("/api/classes", content);
    drawClasses();
    draw();
  });

$("class-form").onsubmit = (event) => {
  event.preventDefault();
  const name = $("class-name").value.trim();
  $("class-name").value = "";
  if (name) changeClasses({ add: [name] });
  else $("classes-dialog").close();
};
// A name that was typed but not added is not thrown away.
$("classes-done").onclick = () => $("class-form").requestSubmit();

$("save").onclick = async () => {
  announce("");
  await change("/api/save", {}).catch((error) => announce(error.message));
  draw();
  document.dispatchEvent(new Event("changed"));
};

$("export").onclick = () => {
  const kept = state.sheet ? ` It is also kept up to date in ${state.sheet}.` : "";
  $("sheet-text").textContent = `Your labels, as “microfacies train --labels” reads them.${kept}`;
  $("export-error").textContent = $("export-notes").textContent = "";
  $("export-dialog").showModal();
};

async function download(response) {
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  $("export-notes").textContent = JSON.parse(response.headers.get("Notes") ?? "[]").join("\n");
}

$("download-sheet").onclick = () =>
  reporting("export-error", async () => download(await request("/api/sheet")));

$("log-form").onsubmit = async (event) => {
  event.preventDefault();
  const value = (name) => $(`log-${name}`).value.trim() || null;
  const [well, unit, thickness, format] = ["well", "unit", "thickness", "format"].map(value);
  $("download-log").disabled = true;
  await reporting("export-error", async () =>
    download(await post("/api/log", { well, unit, thickness, format })),
  );
  $("download-log").disabled = false;
};
