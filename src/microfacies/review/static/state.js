// What the page knows. The server's part arrives through `absorb`; the rest belongs to this tab.

export const state = {
  specimens: [],
  classes: [],
  order: [],
  history: [],
  revision: 0,
  advice: -1,
  problems: [],
  current: null,
  /** The model's answer as it is shown. A refit must not change what Enter is about to accept. */
  offered: null,
  trail: [],
  skipped: new Set(),
  /** The revisions that this tab made, for undo. */
  own: [],
  filters: { status: "open", class: "", well: "" },
};

export const STATUS_NAMES = {
  unfamiliar: "Unfamiliar",
  review: "Doubtful",
  accepted: "Confident",
  failed: "Unreadable",
};

export const isLabelling = () => state.mode === "labelling";
export const decisionOf = (specimen) => specimen.entry?.decision;
export const revisionOf = (specimen) => specimen.entry?.revision ?? 0;
export const colourOf = (name) => state.classes.find((each) => each.name === name)?.colour;

/** A decision wins over the sheet's label, which wins over the model. */
export function classOf(specimen, guess = specimen.guess) {
  const decision = decisionOf(specimen);
  return decision ? decision.label : (specimen.given ?? guess?.predicted);
}

/** While labelling, a label from the sheet needs no second look. */
export const isDone = (specimen) =>
  Boolean(decisionOf(specimen) || (isLabelling() && specimen.given));

export const STATUS_FILTERS = {
  open: ["To do", (specimen) => !isDone(specimen)],
  ...Object.fromEntries(
    Object.entries(STATUS_NAMES).map(([status, name]) => [
      status,
      [`To do: ${name.toLowerCase()}`, (each) => !isDone(each) && each.guess?.status === status],
    ]),
  ),
  done: ["Decided", isDone],
  corrected: ["Corrected", (specimen) => decisionOf(specimen)?.action === "corrected"],
  noted: ["With a note", (specimen) => Boolean(specimen.entry?.note)],
  all: ["All specimens", () => true],
};

export function passes(specimen) {
  const { status, class: name, well } = state.filters;
  return (
    STATUS_FILTERS[status][1](specimen) &&
    (!name || classOf(specimen) === name) &&
    (!well || specimen.well === well)
  );
}

/** Whether the queue follows the refits. The specimen on show then stays at its head. */
export const isLive = () => isLabelling() && state.filters.status === "open";

export function queue() {
  const { current, specimens, order, skipped } = state;
  const all = order.map((number) => specimens[number]);
  if (!isLive()) return all.filter((each) => each === current || passes(each));
  const fresh = all.filter((each) => !skipped.has(each));
  const waiting = [...fresh, ...skipped].filter((each) => each !== current && passes(each));
  return current ? [current, ...waiting] : waiting;
}

/** The specimens that come after the one on show, going round to the start. */
export function upcoming() {
  const listed = queue();
  const at = listed.indexOf(state.current);
  return at < 0 ? listed : [...listed.slice(at + 1), ...listed.slice(0, at)];
}

/** The changes that can still be taken back, oldest first. */
export function undoable() {
  const undone = new Set(state.history.map((entry) => entry.undoes));
  return state.history.filter((entry) => !entry.undoes && !undone.has(entry.revision));
}

export function absorb({ entries, advice, ...rest }, isLatest) {
  for (const entry of entries.filter((each) => each.revision > state.revision)) {
    state.history.push(entry);
    state.specimens[entry.number].entry = entry;
  }
  if (advice && advice.version > state.advice) {
    Object.assign(state, { advice: advice.version, order: advice.order, score: advice.score });
    state.isSpreading = advice.spreading;
    advice.guesses.forEach((guess, number) => (state.specimens[number].guess = guess));
  }
  const revision = Math.max(state.revision, rest.revision);
  Object.assign(state, isLatest ? rest : {}, { revision });
}

export function remember() {
  const { current, filters, own } = state;
  const skipped = [...state.skipped].map((each) => each.number);
  sessionStorage[state.key] = JSON.stringify({ current: current?.number, filters, own, skipped });
}

/** Take up where this tab was before a reload. Gives the specimen that was on show. */
export function recall() {
  const { current, skipped = [], ...rest } = JSON.parse(sessionStorage[state.key] ?? "{}");
  Object.assign(state, rest, { skipped: new Set(skipped.map((at) => state.specimens[at])) });
  return state.specimens[current];
}
