// Decisions, notes and undo. The page moves on only once the server has stored the change.

import { $, announce } from "./dom.js";
import { advance, draw, show } from "./moves.js";
import { inWords } from "./panel.js";
import { change, poll } from "./server.js";
import { decisionOf, remember, revisionOf, state, undoable } from "./state.js";

let chain = Promise.resolve();
let pending = 0;

export const isStoring = () => pending > 0;

/** Run `work` after the changes before it. A refusal is shown, with the specimen as it stands. */
function inTurn(work) {
  pending += 1;
  $("stored").textContent = "Storing…";
  chain = chain.then(async () => {
    try {
      await work();
      announce("");
      if (pending === 1) $("stored").textContent = "✓ Every change is stored";
    } catch (error) {
      await poll().catch(() => {});
      announce(`Not stored. ${error.message}`);
      $("stored").textContent = "The last change is not stored";
      draw();
    }
    pending -= 1;
    document.dispatchEvent(new Event("changed"));
  });
}

/** Only now may another tab's change be replaced: a second quick key press must not do it. */
export function dismiss() {
  if (state.current && !$("alert").hidden) state.current.seen = revisionOf(state.current);
  announce("");
}

async function send(path, specimen, content) {
  specimen.seen = await change(path, { number: specimen.number, seen: specimen.seen, ...content });
  state.own.push(specimen.seen);
}

/** Label the specimen on show; null says that its texture is not recognisable. */
export function decide(label) {
  const [specimen, predicted] = [state.current, state.offered?.predicted ?? null];
  inTurn(async () => {
    // A second press while the first is being stored belongs to the same specimen.
    const isRepeat = specimen !== state.current && decisionOf(specimen)?.label === label;
    if (isRepeat) return;
    await send("/api/decide", specimen, { label, predicted });
    state.skipped.delete(specimen);
    $("last").textContent = `${inWords(decisionOf(specimen))}: ${specimen.name}`;
    if (specimen === state.current) advance();
    else draw();
  });
}

export function accept() {
  if (state.offered?.predicted) decide(state.offered.predicted);
}

/** Store what has been typed. Until that has worked, it stays as the specimen's draft. */
export function storeNote(specimen) {
  const note = specimen.draft?.trim();
  if (note === undefined) return;
  inTurn(async () => {
    if (note !== (specimen.entry?.note ?? "")) await send("/api/note", specimen, { note });
    if (specimen.draft?.trim() === note) delete specimen.draft;
    $("last").textContent = `Note stored: ${specimen.name}`;
    remember();
    draw();
  });
}

/** Take back this tab's last change, or else this reviewer's. */
export function undo() {
  inTurn(async () => {
    const changes = undoable();
    const own = new Set(state.own);
    const last =
      changes.findLast((entry) => own.has(entry.revision)) ??
      changes.findLast((entry) => entry.who === state.reviewer);
    if (!last) {
      $("last").textContent = "You have nothing to undo.";
      return;
    }
    const specimen = state.specimens[last.number];
    show(specimen);
    const latest = changes.findLast((entry) => entry.number === last.number);
    if (latest !== last) {
      state.own = state.own.filter((revision) => revision !== last.revision);
      throw new Error(`${specimen.name} has since been changed by ${latest.who}, so it stays as it is.`);
    }
    await send("/api/undo", specimen, {});
    $("last").textContent = `Undone: ${specimen.name}`;
    show(specimen);
  });
}
