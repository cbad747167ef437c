// A specimen's standing in words, alike in the queue, the grid and the panel.

import { formatTime, make, makeSwatch, percent, tail } from "./dom.js";
import { colourOf, getClass, isChanged, isDone, isEvaluation, isLabelling, state } from "./state.js";

export const STATUS_NAMES = {
  unfamiliar: "Unfamiliar",
  review: "Doubtful",
  accepted: "Confident",
  provisional: "Provisional",
  unscored: "Not scored",
  failed: "Unreadable",
};
const ACTIONS = {
  accepted: ["Accepted", "Accepted as"],
  corrected: ["Corrected", "Corrected to"],
  labelled: ["Labelled", "Labelled"],
  kept: ["Kept", "Kept as"],
  mixed: ["Mixed", "Accepted as a mixture:"],
  unrecognisable: ["Decided"],
};
/** A class's name of up to this many characters fits a row or a thumbnail. */
const SHORT = 18;

export const makeSentence = (text) =>
  text && `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

/** While labelling, it is of no interest whether a label matched the guess of the moment. */
function getAction({ decision, given }) {
  if (decision && given) return "kept";
  return !decision || (isLabelling() && ["accepted", "corrected"].includes(decision.action))
    ? "labelled"
    : decision.action;
}

export function describeDecision(specimen) {
  const { decision: { label }, given } = specimen;
  if (isChanged(specimen)) return `Changed from ${given} to ${label ?? "not recognisable"}`;
  if (label === null) return "Texture not recognisable";
  return `${ACTIONS[getAction(specimen)][1]} ${label}`;
}

/** A long name loses the first words that another class shares, so that cutting it keeps it apart. */
export function shorten(name) {
  if (name.length <= SHORT) return name;
  const split = (text) => text.split(/(?<=[\s_/–-])/);
  const words = split(name);
  const differences = state.classes
    .filter((other) => other.name !== name)
    .map((other) => words.findIndex((word, at) => word !== split(other.name)[at]));
  const shared = Math.max(0, ...differences);
  return shared ? `${name.slice(0, 4).trim()}… ${words.slice(shared).join("")}` : name;
}

function chooseTag(specimen, guess) {
  if (isChanged(specimen)) return ["decided", "Changed"];
  if (isDone(specimen)) return ["decided", ACTIONS[getAction(specimen)][0]];
  if (state.skipped.has(specimen)) return ["", "Skipped"];
  if (guess?.disagrees) return ["review", "Disputed"];
  const isPlain = !guess || ["accepted", "provisional"].includes(guess.status);
  return isPlain ? ["", ""] : [guess.status, STATUS_NAMES[guess.status]];
}

/** All that a row or a thumbnail says of a specimen, as plain data for `redraw`. */
export function summarise(specimen) {
  const { name, decision, given, depth, time } = specimen;
  const guess = state.selected.get(specimen)?.guess ?? specimen.guess;
  const label = getClass(specimen, guess);
  const isGuess = Boolean(label && !decision && !given);
  const none = decision ? "Not recognisable" : guess ? "No answer" : "No label yet";
  let detail = isGuess ? percent(guess.confidence) : "";
  if (isChanged(specimen)) detail = `was ${shorten(given)}`;
  else if (!decision && guess?.disagrees && isEvaluation()) detail = `or ${shorten(guess.predicted)}?`;
  if (state.filters.order === "depth" && depth !== null) detail = `at ${depth}`;
  if (state.filters.order === "time" && time !== null) detail = formatTime(1000 * time);
  return {
    name, label, isGuess, detail,
    text: label ? shorten(label) : none,
    colour: colourOf(label),
    tag: chooseTag(specimen, guess),
  };
}

/** The name with its tag, and under them the class. */
export function makeCaption({ name, label, isGuess, text, detail, colour, tag }) {
  const parts = [make("span", { className: "clip" }, text), make("small", { className: "clip" }, detail)];
  const className = isGuess || !label ? "answer guess" : "answer";
  return [
    tail("span", name),
    make("span", { className: `tag ${tag[0]}` }, tag[1]),
    make("span", { className, title: label ?? "" }, makeSwatch(colour), ...parts),
  ];
}
