// Giving one's name, saving the model and exporting.

import { $, announce, make, offer } from "./dom.js";
import { draw } from "./moves.js";
import { change, post, request } from "./server.js";
import { remember, state } from "./state.js";

$("who").onclick = () => {
  $("who-input").value = state.who;
  $("who-dialog").showModal();
  $("who-input").select();
};
$("who-cancel").onclick = () => $("who-dialog").close();
$("who-form").onsubmit = () => {
  state.who = $("who-input").value.trim();
  remember();
  draw();
};

$("save").onclick = async () => {
  announce("");
  await change("/api/save", {}).catch((error) => announce(error.message));
  draw();
  document.dispatchEvent(new Event("changed"));
};

$("export").onclick = () => {
  const kept = state.sheet ? ` It is also kept up to date in ${state.sheet}.` : "";
  $("sheet-text").textContent = `Your labels, as “microfacies train --labels” reads them.${kept}`;
  $("export-error").textContent = "";
  $("export-notes").textContent = state.outdated ? $("outdated").title : "";
  $("export-dialog").showModal();
};

/** Fetch a file and hand it to the browser. Where that fails, mark the fields that would mend it. */
async function download(fetchFile) {
  $("export-error").textContent = "";
  $("download-log").disabled = true;
  try {
    const response = await fetchFile();
    const [, name] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
    const href = URL.createObjectURL(await response.blob());
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    $("export-notes").textContent = JSON.parse(response.headers.get("Notes") ?? "[]").join("\n");
    markFields({});
  } catch (error) {
    $("export-error").textContent = error.message;
    markFields(error);
  }
  $("download-log").disabled = false;
}

function markFields({ fields = [], columns = [] }) {
  const { elements } = $("log-form");
  for (const field of elements) {
    field.ariaInvalid = fields.includes(field.name);
    if (!fields.includes(field.name) || !field.name.endsWith("_column")) continue;
    offer(field, [["", "Choose…"], ...columns.map((name) => [name, name])], field.value);
    field.parentElement.hidden = !columns.length;
  }
  elements[fields[0]]?.focus();
}

$("download-sheet").onclick = () => download(() => request("/api/sheet"));

$("log-form").onsubmit = (event) => {
  event.preventDefault();
  const values = [...new FormData(event.target)].map(([name, value]) => [name, value.trim() || null]);
  download(() => post("/api/log", Object.fromEntries(values)));
};
