// The right-hand panel, and the model's remark above the picture.

import { $, coloured, formatTime, make, makeKey, named, percent, redraw } from "./dom.js";
import { colourOf, getMainChoice, isEvaluation, state } from "./state.js";
import { describeDecision, makeSentence, shorten, STATUS_NAMES } from "./wording.js";

const REMARKS = {
  accepted: "The model's answer has a clear lead.",
  provisional: "A quick guess from the labels so far. Save the model to have it checked.",
};

export function drawPanel() {
  drawChoices();
  const { current, offered } = state;
  if (!current) return;
  drawVerdict(offered);
  drawRemark(current, offered);
  drawStanding(current);
  const draft = state.drafts.get(current.name);
  if (document.activeElement !== $("note")) $("note").value = draft ?? current.note ?? "";
  $("note-by").textContent = current.note && draft === undefined ? `Note by ${current.noteBy}` : "";
}

function drawChoices() {
  const { classes, selected: { size } } = state;
  const [main, chosen] = [getMainChoice(), state.current?.decision?.label];
  const verb = isEvaluation() ? "Keep my label" : "Accept";
  $("accept").disabled = !main;
  $("accept").title = main ?? "";
  $("accept-text").textContent = main ? `${verb}${isEvaluation() ? ":" : ""} ${shorten(main)}` : verb;
  $("selection-count").textContent = size ? `${size} selected` : "Nothing selected";
  $("classes").classList.toggle("many", classes.length > 5);
  $("classes").classList.toggle("long", classes.some(({ name }) => name.length > 12));
  redraw($("classes"), [classes, chosen, !size], () =>
    classes.map(({ name, colour, key }) => {
      const properties = { value: name, ariaPressed: name === chosen, disabled: !size };
      return make("button", properties, makeKey(key), named(name, colour));
    }),
  );
  $("unrecognisable").ariaPressed = chosen === null;
  $("unrecognisable").disabled = $("selection-clear").disabled = !size;
  $("undo").disabled = $("classes-undo").disabled = !state.undoers.includes(state.who);
}

function drawVerdict(guess) {
  $("status").className = `tag ${guess?.status}`;
  $("status").textContent = STATUS_NAMES[guess?.status] ?? "";
  const two = guess?.predicted ? [[guess.predicted, guess.confidence], guess.second] : [[], []];
  redraw($("likeliest"), [two, state.classes], () => two.map(makeShare));
}

function makeShare([name, probability = 0]) {
  const bar = coloured(make("i"), colourOf(name));
  bar.style.width = percent(probability);
  const text = make("span", { className: "clip", title: name ?? "" }, name ? shorten(name) : "–");
  const parts = [text, make("span", {}, name && percent(probability))];
  return make("div", { className: "share" }, ...parts, make("div", { className: "bar" }, bar));
}

function drawRemark({ given }, guess) {
  const isDisputed = Boolean(guess?.disagrees && given);
  const remarks = [
    isDisputed && `your label is ${given}, but the model says ${guess.predicted}`,
    guess?.reason,
    guess?.mixed && `it may be ${guess.mixed}`,
  ];
  const usual = guess ? REMARKS[guess.status] : "The model learns once two classes have a specimen each.";
  $("reason").textContent = remarks.filter(Boolean).map(makeSentence).join(" ") || usual;
  $("remark").dataset.status = isDisputed ? "review" : guess?.status;
  $("accept-model").hidden = !(isDisputed && isEvaluation());
  $("accept-mixture").hidden = !guess?.mixed;
}

function drawStanding(specimen) {
  const { decision, given } = specimen;
  $("standing").classList.toggle("decided", Boolean(decision));
  redraw($("standing"), [decision, given], () => {
    if (!decision) return given && !isEvaluation() ? [`Its label in the data is ${given}.`] : [];
    const byline = make("small", {}, `By ${decision.who}, ${formatTime(decision.when)}`);
    return [make("strong", {}, describeDecision(specimen)), byline];
  });
}
