// Users' text enters the page only as text nodes, so it can never become markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function coloured(element, colour) {
  element.style.background = colour ?? "#999";
  return element;
}

export const makeKey = (key) => key && make("kbd", {}, key);
export const makeSwatch = (colour) => colour && coloured(make("i", { className: "swatch" }), colour);

/** A class's name after its swatch. It wraps, since a long name may differ only at its end. */
export const named = (text, colour) =>
  make("span", { className: "named" }, makeSwatch(colour), make("span", {}, text));

/** A file's name, which is cut at its start where it does not fit. */
export const tail = (tag, text) =>
  make(tag, { className: "clip tail", title: text }, make("bdi", {}, text));

export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const formatTime = (when) =>
  new Date(when).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

const drawn = new WeakMap();

/** Rebuild `element` only when `content` differs, so that a poll cannot swallow a click. */
export function redraw(element, content, build) {
  const key = JSON.stringify(content);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  element.replaceChildren(...build());
}

/** Offer `choices`, as pairs of a value and its text, in a `select`. */
export function offer(select, choices, value) {
  redraw(select, choices, () => choices.map(([key, text]) => new Option(text, key)));
  if (select.value !== value) select.value = value;
}

/** Show an error until it is dismissed. */
export function announce(text) {
  $("alert").hidden = !text;
  $("alert-text").textContent = text;
}

/** Say in the footer what has just happened. */
export function tell(text) {
  $("last").textContent = $("last").title = text;
}
