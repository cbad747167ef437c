// Thumbnails in groups. One is drawn, and its picture fetched, only while it is in sight.

import { $, announce, make, redraw, tell } from "./dom.js";
import { getOrdered, passes } from "./filters.js";
import { draw, pick } from "./moves.js";
import { abandon, fill, load, pictureUrl, SIDES } from "./pictures.js";
import { get } from "./server.js";
import { isDone, isLabelling, select, state } from "./state.js";
import { makeCaption, summarise } from "./wording.js";

const grid = $("grid");
const tiles = new Map();
const inSight = new Set();
/** The groups that are yet to be offered, and the one whose members were selected for the user. */
let waiting = [];
let offered = null;
/** The thumbnail that the keys act on, and the one from which Shift selects a run. */
let cursor = null;
let anchor = null;
let previewed = null;
let fillings = 0;

export const getCursor = () => cursor?.specimen;
const chooseView = (specimen) => (specimen.unit === "field" ? 0 : specimen.views >> 1);
const listTiles = () => [...grid.querySelectorAll(".tile")];

async function findGroups(like) {
  const { order } = state.filters;
  const toSpecimens = (numbers) => numbers.map((number) => state.specimens[number]);
  if (like) {
    const others = toSpecimens(await get(`/api/alike/${like.number}`)).filter(passes);
    const title = `${isLabelling() ? "Most like" : "Answers most like that for"} ${like.name}`;
    return [{ title, members: [like, ...others] }];
  }
  if (order) {
    const titleOf = ({ well }) => (order === "depth" && well ? `${well}, by depth` : `By ${order}`);
    return [...Map.groupBy(getOrdered().filter(passes), titleOf)].map(([title, members]) => ({ title, members }));
  }
  const groups = await get("/api/groups");
  return groups.map(({ numbers, ...rest }) => ({ ...rest, members: toSpecimens(numbers).filter(passes) }));
}

/** Lay the groups out afresh. A thumbnail then keeps its place, whatever label it is given. */
export async function fillGrid(like) {
  const turn = ++fillings;
  watcher.disconnect();
  tiles.clear();
  inSight.clear();
  [waiting, offered, cursor, anchor] = [[], null, null, null];
  grid.replaceChildren();
  const groups = await findGroups(like).catch((error) => announce(error.message) ?? []);
  if (turn !== fillings || !state.isGrid) return;
  const sections = groups.filter((group) => group.members.length).map(makeGroup);
  grid.replaceChildren(...(sections.length ? sections : [make("p", {}, "No specimen fits these filters.")]));
  grid.scrollTop = 0;
  if (!like && !state.filters.order && !state.filters.name) waiting = sections;
  cursor = anchor = grid.querySelector(".tile");
  if (like) reselect([like]);
  else if (waiting.length && isLabelling()) selectNextGroup();
  else draw();
}

function makeGroup({ title, members, is_first: isFirst }) {
  const own = members.map((specimen) => {
    const tile = make("div", { id: `tile-${specimen.number}`, className: "tile", role: "option", specimen });
    tiles.set(specimen, tile);
    watcher.observe(tile);
    return tile;
  });
  const properties = { tabIndex: -1, title: `Select all: ${title}`, onclick: () => selectGroup(section) };
  const parts = [make("span", { className: "clip" }, title), make("small", {}, `(${members.length})`)];
  const heading = make("h3", {}, make("button", properties, ...parts));
  const section = make("section", { role: "group", ariaLabel: title, members, isFirst }, heading, ...own);
  section.style.setProperty("--count", members.length);
  return section;
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    inSight[isIntersecting && target.isConnected ? "add" : "delete"](target);
  }
  abandon(); // The pictures of what was scrolled past.
  previewed = null;
  drawGrid();
}, { root: grid, rootMargin: "200px" });

export function drawGrid() {
  for (const tile of inSight) drawTile(tile);
  for (const { members, firstChild } of new Set([...inSight].map((tile) => tile.parentElement))) {
    firstChild.firstChild.ariaPressed = members.every((each) => state.selected.has(each));
  }
  grid.setAttribute("aria-activedescendant", cursor?.id ?? "");
  drawPreview(cursor?.specimen);
}

function drawTile(tile) {
  const { specimen } = tile;
  if (!tile.firstChild) tile.append(make("img", { alt: "", draggable: false }), make("div"));
  const [image, caption] = tile.children;
  const url = `/thumbnails/${specimen.number}/${chooseView(specimen)}?run=${state.run}`;
  if (specimen.views && !image.src && !image.title) fill(image, url);
  const summary = summarise(specimen);
  redraw(caption, summary, () => makeCaption(summary));
  tile.ariaSelected = state.selected.has(specimen);
  tile.classList.toggle("cursor", tile === cursor);
}

async function drawPreview(specimen) {
  $("preview").hidden = !specimen;
  if (!specimen || specimen === previewed) return;
  previewed = specimen;
  $("preview-name").textContent = specimen.name;
  $("preview-picture").removeAttribute("src");
  const address = await load(pictureUrl(specimen, chooseView(specimen), SIDES.usual)).catch(() => null);
  if (address && specimen === previewed) $("preview-picture").src = address;
}

/** Select these specimens and no others, as far as the grid holds them. */
export function reselect(specimens) {
  state.selected.clear();
  const held = specimens.filter((each) => tiles.has(each));
  held.forEach(select);
  if (held.length) moveCursor(tiles.get(held[0]));
  else offered = null;
  draw();
}

/** After an undo, its specimens take the place of the group that had come up. */
export function offerAgain(specimens) {
  if (offered) waiting.unshift(offered);
  reselect(specimens);
  offered &&= cursor.parentElement;
}

/** Bring up the typical groups in turn, then always the one that the queue would reach soonest. */
export function selectNextGroup() {
  const ranks = new Map(state.order.map((number, rank) => [number, rank]));
  const listOpen = (section) => section.members.filter((each) => !isDone(each));
  const rank = (section) =>
    section.isFirst ? -1 : listOpen(section).reduce((sum, { number }, _, all) => sum + ranks.get(number) / all.length, 0);
  waiting = waiting.filter((section) => listOpen(section).length);
  const [[, next] = []] = waiting.map((section) => [rank(section), section]).sort(([one], [other]) => one - other);
  if (!next) return reselect([]);
  waiting.splice(waiting.indexOf(next), 1);
  if (offered) offered.after(next);
  else grid.prepend(next);
  next.scrollIntoView({ block: next.offsetHeight > grid.clientHeight ? "start" : "nearest" });
  // Only what can be seen is selected for the user.
  const { bottom } = grid.getBoundingClientRect();
  reselect(listOpen(next).filter((each) => tiles.get(each).getBoundingClientRect().bottom <= bottom + 1));
  offered = next;
}

/** After a label: the next group if the user was taking them as offered, or else nothing. */
export const advanceGrid = () => (offered ? selectNextGroup() : reselect([]));

function moveCursor(tile) {
  cursor = anchor = tile;
  tile.scrollIntoView({ block: "nearest" });
}

/** Choosing outside the offered group starts afresh, so that a group out of sight gets no label. */
function setSelected(chosen, isSelected) {
  if (offered && chosen.some((tile) => tile.parentElement !== offered)) reselect([]);
  for (const { specimen } of chosen) {
    if (!isSelected) state.selected.delete(specimen);
    else if (!state.selected.has(specimen)) select(specimen);
  }
  draw();
}

function toggle(tile) {
  moveCursor(tile);
  setSelected([tile], !state.selected.has(tile.specimen));
}

function selectRun(tile) {
  const [all, start] = [listTiles(), anchor];
  const ends = [all.indexOf(start), all.indexOf(tile)];
  moveCursor(tile);
  anchor = start;
  setSelected(all.slice(Math.min(...ends), Math.max(...ends) + 1), true);
}

function selectGroup(section) {
  const isWhole = section.members.every((each) => state.selected.has(each));
  setSelected(section.members.map((each) => tiles.get(each)), !isWhole);
}

/** The next thumbnail along, or the nearest in the row above or below. */
function findBeside(key) {
  const all = listTiles();
  const at = all.indexOf(cursor);
  const ahead = /right|down/.test(key) ? all.slice(at + 1) : all.slice(0, at).reverse();
  if (/left|right/.test(key)) return ahead[0];
  const top = ahead.find((tile) => tile.offsetTop !== cursor.offsetTop)?.offsetTop;
  const measureGap = (tile) => Math.abs(tile.offsetLeft - cursor.offsetLeft);
  return ahead.slice(0, 60).filter((tile) => tile.offsetTop === top).sort((a, b) => measureGap(a) - measureGap(b))[0];
}

export function findGridMove(key, isExtending) {
  if (!cursor || !key.startsWith("arrow")) return null;
  return () => {
    const tile = findBeside(key) ?? cursor;
    if (isExtending) return selectRun(tile);
    moveCursor(tile);
    drawGrid();
  };
}

export const GRID_KEYS = {
  " ": () => cursor && toggle(cursor),
  a: () => cursor && selectGroup(cursor.parentElement),
  o: () => cursor && pick(cursor.specimen),
  s: () => (waiting.length ? selectNextGroup() : tell("There is no other group to offer.")),
};

grid.onclick = ({ target, shiftKey }) => {
  const tile = target.closest(".tile");
  if (tile) (shiftKey ? selectRun : toggle)(tile);
};
grid.ondblclick = ({ target }) => target.closest(".tile") && GRID_KEYS.o();
$("open").onclick = GRID_KEYS.o;
$("selection-clear").onclick = () => reselect([]);
