// The right-hand panel, and the figures round the edge of the page.

import { $, coloured, make, named, percent, redraw } from "./dom.js";
import {
  colourOf, decisionOf, isDone, isLabelling, state, STATUS_NAMES, undoable,
} from "./state.js";

const VERBS = { accepted: "Accepted as", corrected: "Corrected to", labelled: "Labelled" };
const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

/** The digit that picks the class at this place: 1 to 9, then 0. */
export const digitOf = (at) => (at < 10 ? String((at + 1) % 10) : null);

export const inWords = (decision) =>
  decision.label === null ? "Texture not recognisable" : `${VERBS[decision.action]} ${decision.label}`;

export function drawPanel() {
  drawFrame();
  if (!state.current) return;
  drawVerdict(state.offered);
  drawStanding(state.current);
  const chosen = decisionOf(state.current)?.label;
  $("classes").classList.toggle("many", state.classes.length > 5);
  redraw($("classes"), [state.classes, chosen], () =>
    state.classes.map(({ name, colour }, at) => {
      const key = digitOf(at) && make("kbd", {}, digitOf(at));
      return make("button", { value: name, ariaPressed: name === chosen }, key, named(name, colour));
    }),
  );
  $("unrecognisable").ariaPressed = chosen === null;
  if (document.activeElement !== $("note")) {
    $("note").value = state.current.draft ?? state.current.entry?.note ?? "";
  }
}

function drawVerdict(guess) {
  $("status").className = `tag ${guess?.status}`;
  $("status").textContent = STATUS_NAMES[guess?.status] ?? "";
  $("accept").disabled = !guess?.predicted;
  $("accept-text").textContent = `Accept ${guess?.predicted ?? ""}`;
  const reasons = [guess?.reason, guess?.mixed && `it may be ${guess.mixed}`];
  const waiting = "Nothing yet. It learns once two classes have a specimen each.";
  const said = reasons.filter(Boolean).map(sentence).join(" ") || "It has a clear lead.";
  $("reason").textContent = guess ? said : waiting;
  const two = guess?.predicted ? [[guess.predicted, guess.confidence], guess.second] : [[], []];
  redraw($("likeliest"), [two, state.classes], () => two.map(share));
}

function share([name, probability = 0]) {
  const bar = coloured(make("i"), colourOf(name));
  bar.style.width = percent(probability);
  const parts = [named(name ?? "–"), make("span", {}, name && percent(probability))];
  return make("div", { className: "share" }, ...parts, make("div", { className: "bar" }, bar));
}

function drawStanding(specimen) {
  const decision = decisionOf(specimen);
  redraw($("standing"), [decision, specimen.given], () => {
    const given = specimen.given && `Its label in the data is ${specimen.given}.`;
    if (!decision) return given ? [given] : [];
    const when = new Date(decision.when).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const byline = make("small", {}, `By ${decision.who}, ${when}. ${given ?? ""}`);
    return [make("strong", {}, inWords(decision)), byline];
  });
}

function drawFrame() {
  const [done, all] = [state.specimens.filter(isDone).length, state.specimens.length];
  Object.assign($("progress"), { max: all, value: done });
  $("count").textContent = `${done} of ${all} ${isLabelling() ? "labelled" : "decided"}`;
  $("undo").disabled = !undoable().length;
  $("save").disabled = state.saving || !state.score;
  $("save").textContent = state.saving ? "Saving the model…" : "Save model";
  const problems = [state.silence, ...state.problems].filter(Boolean);
  $("problems").hidden = !problems.length;
  redraw($("problems"), problems, () => [problems.join("\n")]);

  const next = isLabelling() ? "Save the model, then export" : "Export";
  $("empty-title").textContent = done < all ? "No specimen fits these filters" : "All done";
  $("empty-text").textContent =
    done < all ? "Choose others on the left." : `${next} the label sheet or the facies log.`;
  drawScore(state.score);
}

function drawScore(score) {
  $("score-more").hidden = !score?.count;
  $("score-figure").textContent = score?.count ? `${percent(score.accuracy)} out of fold` : "No score yet";
  $("score-rule").textContent = sentence(score?.rule) ?? "";
  $("score-text").textContent = score?.count
    ? `On ${score.count} labelled specimens (95% interval ${score.interval.map(percent).join("–")}). ` +
      "It rests on the hardest specimens, so the others usually do better."
    : "It needs two classes with two separate specimens each.";
}
