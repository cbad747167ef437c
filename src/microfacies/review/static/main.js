// Open the collection, then keep listening for refits and for other tabs' changes.

import { openClasses } from "./classes.js";
import "./dialogs.js";
import { $, announce } from "./dom.js";
import "./keys.js";
import { draw, show, showGrid, showQueue } from "./moves.js";
import { get, poll } from "./server.js";
import { isLabelling, recall, state } from "./state.js";

const PAUSES = { busy: 150, idle: 1500 };
let timer;

function listenSoon(pause) {
  clearTimeout(timer);
  timer = setTimeout(listen, pause);
}

async function listen() {
  state.silence = await poll().then(() => null, (error) => error.message);
  // A rename, or another tab, may have put something in an empty queue.
  if (!state.isGrid && !state.current) showQueue();
  else draw();
  listenSoon((state.busy || state.saving) && !state.silence ? PAUSES.busy : PAUSES.idle);
}

try {
  Object.assign(state, await get("/api/collection"));
  const current = recall();
  await poll();
  document.title = `${state.title} – microfacies`;
  document.body.classList.toggle("labelling", isLabelling());
  $("title").textContent = state.title;
  $("filter-name").value = state.filters.name;
  if (state.isGrid) showGrid();
  else if (current) show(current);
  else showQueue();
  if (!state.classes.length) openClasses();
  document.addEventListener("changed", () => listenSoon(PAUSES.busy / 3));
  listenSoon(PAUSES.busy);
} catch (error) {
  announce(error.message);
}

addEventListener("beforeunload", (event) => {
  if (!state.isReloading && (state.storing || state.drafts.size)) event.preventDefault();
});
