// What lies round the edge of the page: the header, the notices and the score.

import { $, count, make, percent, redraw } from "./dom.js";
import { isDone, isLabelling, remember, state } from "./state.js";
import { makeSentence } from "./wording.js";

const nameSave = () => `${state.run} ${state.saved?.count}`;

export function drawFrame() {
  const [done, all] = [state.specimens.filter(isDone).length, state.specimens.length];
  Object.assign($("progress"), { max: all, value: done });
  $("count").textContent = `${done} of ${all} ${isLabelling() ? "labelled" : "decided"}`;
  $("who-name").textContent = state.who;
  $("to-queue").ariaPressed = !state.isGrid;
  $("to-grid").ariaPressed = state.isGrid;
  $("save").disabled = state.saving || !state.score;
  $("save").textContent = state.saving ? "Saving…" : "Save model";
  $("outdated").hidden = !state.outdated || state.saving;
  const next = isLabelling() ? "Save the model, then export" : "Export";
  $("empty-title").textContent = done < all ? "No specimen fits these filters" : "All done";
  $("empty-text").textContent = done < all ? "Choose others." : `${next} the label sheet or the facies log.`;
  drawStored();
  drawNotices();
  drawScore(state.score);
}

/** Worked out afresh each time, so that it cannot call everything stored while something is not. */
export function drawStored() {
  const names = [...state.drafts.keys()];
  const unstored = names.length
    ? `Not stored: the note on ${names.join(", ")}`
    : state.hasFailed && "The last change is not stored";
  const idle = state.own.length ? "✓ Every change is stored" : "";
  $("stored").textContent = $("stored").title = state.storing ? "Storing…" : unstored || idle;
  const isTyping = document.activeElement === $("note");
  $("stored").classList.toggle("error", Boolean(unstored) && !state.storing && !isTyping);
}

function drawNotices() {
  const { saved, unmatched } = state;
  const problems = [state.silence, ...state.problems].filter(Boolean);
  $("problems").hidden = !problems.length;
  redraw($("problems"), problems, () => [problems.join("\n")]);

  // A failed save is among the problems.
  $("saved").hidden = !saved?.worked || state.saving || state.dismissed === nameSave();
  $("saved").classList.toggle("warning", Boolean(saved?.warnings.length));
  redraw($("saved-text"), saved, () => {
    const warnings = saved?.warnings.map((text) => make("li", {}, text)) ?? [];
    return [make("p", {}, saved?.text), make("ul", {}, ...warnings)];
  });

  $("unmatched").hidden = !unmatched.length;
  $("unmatched-title").textContent =
    `No specimen matches ${count(unmatched.length, "earlier decision")}. Nothing has been deleted.`;
  redraw($("unmatched-list"), unmatched, () =>
    unmatched.map(({ specimen, label, note, why }) => {
      const held = [label, note && `“${note}”`].filter(Boolean).join(", ") || "not recognisable";
      return make("li", {}, make("strong", {}, specimen), ` (${held}). ${makeSentence(why)}`);
    }),
  );
}

export function dismissSaved() {
  state.dismissed = nameSave();
  remember();
  drawNotices();
}

function drawScore(score) {
  $("score-more").hidden = !score?.count;
  $("score-figure").textContent = score?.count ? `${percent(score.accuracy)} out of fold` : "No score yet";
  $("score-rule").textContent = makeSentence(score?.rule) ?? "";
  $("score-text").textContent = score?.count
    ? `On ${score.count} labelled specimens (95% interval ${score.interval.map(percent).join("–")}), ` +
      "which are not a random sample."
    : "It needs two classes with two separate specimens each.";
}
