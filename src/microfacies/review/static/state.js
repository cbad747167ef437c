// What the page knows. The server's part arrives through `absorb`; the rest belongs to this tab.

export const state = {
  specimens: [],
  classes: [],
  order: [],
  revision: -1,
  advice: -1,
  problems: [],
  unmatched: [],
  undoers: [],
  /** The specimen on the stage; null in the grid. */
  current: null,
  /** The model's answer as it is shown. A refit must not change what Enter is about to accept. */
  offered: null,
  /** Whether the user chose `current` from the list, where it then keeps its place. */
  isPicked: false,
  isGrid: false,
  /** What a label goes to, each with the `guess` and the revision (`seen`) that the user saw. */
  selected: new Map(),
  trail: [],
  skipped: new Set(),
  /** Notes that are typed but not stored, by their specimens' names. */
  drafts: new Map(),
  /** The revisions that this tab made, for undo. */
  own: [],
  /** The last save of the model whose message was dismissed. */
  dismissed: null,
  /** How many changes are on their way, and whether the last was refused. */
  storing: 0,
  hasFailed: false,
  filters: { name: "", status: "open", class: "", well: "", order: "" },
};

export const isLabelling = () => state.mode === "labelling";
export const isEvaluation = () => state.command === "evaluate";
export const colourOf = (name) => state.classes.find((each) => each.name === name)?.colour;

/** While labelling, a label from the sheet needs no second look. */
export const isDone = (specimen) => Boolean(specimen.decision || (isLabelling() && specimen.given));
export const isChanged = ({ decision, given }) => Boolean(decision && given && decision.label !== given);

/** A decision wins over the sheet's label, which wins over the model's guess at familiar rock. */
export function getClass(specimen, guess = specimen.guess) {
  if (specimen.decision || specimen.given) return specimen.label;
  return guess?.status === "unfamiliar" ? null : guess?.predicted;
}

/** What Enter gives to all that is selected: her own label in an evaluation, or else the model's. */
export function getMainChoice() {
  const labels = [...state.selected].map(([specimen, { guess }]) =>
    isEvaluation() ? specimen.label : guess?.predicted,
  );
  return new Set(labels).size === 1 ? labels[0] : null;
}

/** A change is made against what the user saw on selecting, and not against later news. */
export function select(specimen) {
  state.selected.set(specimen, { seen: specimen.revision, guess: specimen.guess });
}

export function absorb({ states, advice, revision, ...rest }, isLatest) {
  if (revision >= state.revision) {
    state.revision = revision;
    for (const each of states) Object.assign(state.specimens[each.number], each);
  }
  if (advice && advice.version > state.advice) {
    Object.assign(state, { advice: advice.version, order: advice.order, score: advice.score });
    state.isSpreading = advice.spreading;
    advice.guesses.forEach((guess, number) => (state.specimens[number].guess = guess));
  }
  if (isLatest) Object.assign(state, rest);
  if (!colourOf(state.filters.class)) state.filters.class = "";
  for (const [specimen, shown] of state.selected) {
    const [was, now] = [shown.guess?.predicted, specimen.guess?.predicted];
    // Outside labelling, a guess changes only with its class's name.
    if (was === now || !colourOf(was) || !isLabelling()) shown.guess = specimen.guess;
  }
  state.offered = state.selected.get(state.current)?.guess;
}

/** The name and the drafts outlive a change in the collection, which renumbers the specimens. */
export function remember() {
  const { current, filters, own, isGrid, dismissed } = state;
  const skipped = [...state.skipped].map((each) => each.number);
  const place = { current: current?.number, filters, own, isGrid, dismissed, skipped };
  sessionStorage[state.key] = JSON.stringify(place);
  sessionStorage[`drafts of ${state.title}`] = JSON.stringify([...state.drafts]);
  sessionStorage.who = state.who;
}

/** Take up where this tab was before a reload. Gives the specimen that was on show. */
export function recall() {
  const { current, skipped = [], ...rest } = JSON.parse(sessionStorage[state.key] ?? "{}");
  Object.assign(state, rest, {
    who: sessionStorage.who ?? state.reviewer,
    drafts: new Map(JSON.parse(sessionStorage[`drafts of ${state.title}`] ?? "[]")),
    skipped: new Set(skipped.map((number) => state.specimens[number])),
  });
  return state.specimens[current];
}
