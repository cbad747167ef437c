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

/** A class's name after its swatch. */
export function named(text, colour) {
  const swatch = colour && coloured(make("i", { className: "swatch" }), colour);
  const name = make("span", { className: "clip" }, text);
  return make("span", { className: "named", title: text }, swatch, name);
}

/** A file's name, which is cut at its start where it does not fit. */
export const tail = (tag, text) =>
  make(tag, { className: "clip tail", title: text }, make("bdi", {}, text));

export const percent = (share) => `${Math.round(100 * share)}%`;

const drawn = new WeakMap();

/** Rebuild `element` only when `content` differs, so that a poll cannot swallow a click. */
export function redraw(element, content, build) {
  const key = JSON.stringify(content);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  element.replaceChildren(...build());
}

export function announce(text, isNews = false) {
  $("alert").hidden = !text;
  $("alert").classList.toggle("news", isNews);
  $("alert-text").textContent = text;
}
