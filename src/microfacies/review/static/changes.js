// Decisions, notes and undo. The page moves on only once the server has stored the change.

import { $, announce, count, tell } from "./dom.js";
import { drawStored } from "./frame.js";
import { offerAgain } from "./grid.js";
import { advance, draw, filter, show } from "./moves.js";
import { change, poll } from "./server.js";
import { getMainChoice, remember, state } from "./state.js";
import { describeDecision } from "./wording.js";

/** Milliseconds for which new pictures must be in sight before a decision can be about them. */
const GLANCE = 200;
/** A picture that is slow, or gone, holds up a decision for no longer than this. */
const MOST_WAIT = 1000;
let chain = Promise.resolve();
let waits = [];

export const waitForChanges = () => chain;

/** Run `work` after the changes before it. A refusal is shown, with the specimen as it stands. */
function runInTurn(work, refuse = (error) => announce(`Not stored. ${error.message}`)) {
  state.storing += 1;
  state.hasFailed = false;
  drawStored();
  return (chain = chain.then(async () => {
    try {
      await work();
      if (!state.hasFailed) announce("");
    } catch (error) {
      await poll().catch(() => {});
      state.hasFailed = true;
      refuse(error);
      draw();
    }
    state.storing -= 1;
    remember();
    drawStored(); // The poll that follows draws the rest, once the next picture is up.
    document.dispatchEvent(new Event("changed"));
  }));
}

/** Take the selected specimens as they now stand. */
function catchUp(specimens = state.selected.keys()) {
  for (const specimen of specimens) {
    if (state.selected.has(specimen)) state.selected.get(specimen).seen = specimen.revision;
  }
}

/** Only now may another tab's change be replaced: a second quick key press must not do it. */
export function dismiss() {
  if (!$("alert").hidden) catchUp();
  announce("");
}

/** While the panel is busy, a decision is taken for a double click or a key that bounced. */
function setBusy(isBusy) {
  waits.forEach(clearTimeout);
  waits = [];
  $("choices").ariaBusy = isBusy;
}

function waitForAGlance() {
  const pictures = state.isGrid ? [...$("grid").querySelectorAll('[aria-selected="true"] img')] : [$("picture")];
  const end = (delay) => waits.push(setTimeout(setBusy, delay, false));
  const look = () => {
    if (pictures.every((each) => each.src && each.complete)) end(GLANCE);
    else waits.push(setTimeout(look, 10));
  };
  end(MOST_WAIT);
  look();
}

/** Label what is selected; null says that its texture is not recognisable. */
export function decide(label, mixed = false) {
  const chosen = [...state.selected];
  if (!chosen.length) return tell("Select a specimen first.");
  if ($("choices").ariaBusy === "true") return tell("A second press so soon was ignored.");
  setBusy(true);
  runInTurn(async () => {
    const specimens = chosen.map(([{ number }, { seen, guess }]) => (
      { number, seen, predicted: guess?.predicted ?? null }
    ));
    await change("/api/decide", { label, mixed, specimens }).catch((error) => {
      setBusy(false);
      throw error;
    });
    for (const [specimen] of chosen) state.skipped.delete(specimen);
    const [[first]] = chosen;
    if (chosen.length === 1) tell(`${describeDecision(first)}: ${first.name}`);
    else tell(`${label ?? "Texture not recognisable"}: ${count(chosen.length, "specimen")}`);
    // Unless the user has gone elsewhere meanwhile.
    if (chosen.some(([specimen]) => state.selected.has(specimen))) advance();
    waitForAGlance();
  });
}

export const acceptMain = () => getMainChoice() && decide(getMainChoice());
export const acceptModel = () => state.offered?.predicted && decide(state.offered.predicted);
export const acceptMixture = () => state.offered?.mixed && decide(state.offered.mixed, true);

/** Store what has been typed. Until that has worked, it stays as the specimen's draft. */
export function storeNote(specimen) {
  const { number, name } = specimen;
  const note = state.drafts.get(name)?.trim();
  const shown = state.selected.get(specimen);
  if (note === undefined) return;
  runInTurn(async () => {
    if (note !== (specimen.note ?? "")) {
      await change("/api/note", { number, seen: shown.seen, note });
      shown.seen = specimen.revision;
      catchUp([specimen]);
      tell(`Note stored: ${name}`);
    }
    if (state.drafts.get(name)?.trim() === note) state.drafts.delete(name);
  });
}

/** `refuse` shows an error where the user is looking. */
export const changeClasses = (content, refuse) =>
  runInTurn(async () => {
    const chosen = state.filters.class;
    await change("/api/classes", content);
    catchUp();
    draw();
    if (chosen !== state.filters.class) filter("class", content.rename?.[1] ?? "");
  }, (error) => {
    state.hasFailed = false;
    refuse(error);
  });

/** Take back the last change made in this tab's name, and show what it was about. */
export const undo = (refuse = (error) => announce(`Not undone. ${error.message}`)) =>
  runInTurn(async () => {
    if (!state.undoers.includes(state.who)) return tell(`${state.who} has nothing to undo.`);
    const { text, numbers } = await change("/api/undo", { own: state.own });
    const specimens = numbers.map((number) => state.specimens[number]);
    tell(`Undone: ${text}`);
    catchUp();
    if (!specimens.length) return;
    if (state.isGrid) offerAgain(specimens);
    else show(specimens[0]);
  }, (error) => {
    state.hasFailed = false;
    refuse(error);
  });
