// Open the collection, then keep listening for refits and for other tabs' changes.

import { isStoring } from "./changes.js";
import { openClasses } from "./dialogs.js";
import { $, announce } from "./dom.js";
import "./keys.js";
import { draw, show } from "./moves.js";
import { get, poll } from "./server.js";
import { isLabelling, queue, recall, state } from "./state.js";

const PAUSES = { busy: 150, idle: 1500 };
let timer;
let told;

function listenSoon(pause) {
  clearTimeout(timer);
  timer = setTimeout(listen, pause);
}

async function listen() {
  state.silence = await poll().then(() => null, (error) => error.message);
  if (state.saved && state.saved.count !== told) announce(state.saved.text, state.saved.worked);
  told = state.saved?.count;
  draw();
  listenSoon((state.busy || state.saving) && !state.silence ? PAUSES.busy : PAUSES.idle);
}

try {
  Object.assign(state, await get("/api/collection"));
  await poll();
  told = state.saved?.count;
  document.title = `${state.title} – microfacies`;
  document.body.classList.toggle("labelling", isLabelling());
  $("title").textContent = state.title;
  show(recall() ?? queue()[0]);
  if (!state.classes.length) openClasses();
  document.addEventListener("changed", () => listenSoon(PAUSES.busy / 3));
  listenSoon(PAUSES.busy);
} catch (error) {
  announce(error.message);
}

addEventListener("beforeunload", (event) => {
  if (isStoring() || state.specimens.some((each) => each.draft)) event.preventDefault();
});
