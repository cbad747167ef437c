// Which specimens the queue and the grid hold, and in what order.

import { $, offer } from "./dom.js";
import { getClass, isChanged, isDone, isEvaluation, isLabelling, state } from "./state.js";
import { STATUS_NAMES } from "./wording.js";

const isOpenAs = (status) => (specimen) => !isDone(specimen) && specimen.guess?.status === status;
const STATUSES = {
  open: ["To do", (specimen) => !isDone(specimen)],
  disputed: ["To do: disputed", (specimen) => !isDone(specimen) && specimen.guess?.disagrees],
  ...Object.fromEntries(
    Object.entries(STATUS_NAMES)
      .filter(([status]) => status !== "provisional")
      .map(([status, name]) => [status, [`To do: ${name.toLowerCase()}`, isOpenAs(status)]]),
  ),
  done: ["Decided", isDone],
  corrected: ["Corrected", (specimen) => specimen.decision?.action === "corrected"],
  changed: ["Label changed", isChanged],
  noted: ["With a note", (specimen) => Boolean(specimen.note)],
  all: ["All specimens", () => true],
};

const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const byNumber = (one, other) => (one ?? Infinity) - (other ?? Infinity) || 0;
const byName = (one, other) => byText(one.name, other.name);
const ORDERS = {
  name: byName,
  depth: (one, other) => byText(one.well ?? "", other.well ?? "") || byNumber(one.depth, other.depth),
  time: (one, other) => byNumber(one.time, other.time),
};
const sorted = {};

export function getOrdered() {
  const { specimens, filters: { order } } = state;
  if (!order) return state.order.map((number) => specimens[number]);
  return (sorted[order] ??= specimens.toSorted(byName).sort(ORDERS[order]));
}

/** A search finds a specimen whether or not it is decided. */
export function passes(specimen) {
  const { name, status, class: label, well } = state.filters;
  return (
    (name ? specimen.name.toLowerCase().includes(name.toLowerCase()) : STATUSES[status][1](specimen)) &&
    (!label || getClass(specimen) === label) &&
    (!well || specimen.well === well)
  );
}

/** Whether the queue follows the refits. The specimen that it offered then stays at its head. */
const isLive = ({ name, status, order } = state.filters) =>
  isLabelling() && status === "open" && !name && !order;

export function getQueue() {
  const { current, skipped } = state;
  const listed = getOrdered().filter((each) => each === current || passes(each));
  if (!isLive()) return listed;
  const head = current && !state.isPicked ? [current] : [];
  const last = [...skipped].filter((each) => each === current || passes(each));
  return [...new Set([...head, ...listed.filter((each) => !skipped.has(each)), ...last])];
}

/** The specimens that come after the one on show, going round to the start. */
export function getUpcoming() {
  const listed = getQueue();
  const at = listed.indexOf(state.current);
  if (at < 0 || isLive()) return listed.filter((each) => each !== state.current);
  return [...listed.slice(at + 1), ...listed.slice(0, at)];
}

function describeModelOrder() {
  if (state.isGrid) return isLabelling() ? "By likeness" : "By class";
  if (isLabelling()) return state.isSpreading ? "A spread first" : "Least sure first";
  return isEvaluation() ? "Disputed first" : "Doubtful first";
}

export function drawFilters() {
  const { filters, specimens, classes, wells } = state;
  const statuses = Object.entries(STATUSES)
    .map(([key, [name, test]]) => [key, name, specimens.filter(test).length])
    .filter(([key, , count]) => count || key === "open" || key === filters.status)
    .map(([key, name, count]) => [key, `${name} (${count})`]);
  const orders = Object.keys(ORDERS).filter((key) => specimens.some((each) => each[key] !== null));
  const choices = {
    status: statuses,
    class: [["", "All classes"], ...classes.map(({ name }) => [name, name])],
    well: [["", "All wells"], ...wells.map((well) => [well, well])],
    order: [["", describeModelOrder()], ...orders.map((key) => [key, `By ${key}`])],
  };
  for (const [key, each] of Object.entries(choices)) {
    offer($(`filter-${key}`), each, key === "status" && filters.name ? "all" : filters[key]);
  }
  $("filter-status").disabled = Boolean(filters.name);
  $("filter-well").hidden = !wells.length;
}
