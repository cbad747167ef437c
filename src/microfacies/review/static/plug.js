// A plug: the analysed box and a scale over its whole slice and, beside that, a lengthwise section
// with the class profile, the beds and the contrast.

import { $, make, named, redraw } from "./dom.js";
import { load, SIDES } from "./pictures.js";
import { get } from "./server.js";
import { colourOf, state } from "./state.js";
import { getZoom, pane } from "./zoom.js";

/** The section takes a pass through the scan, so it waits to see whether the user stays. */
const SECTION_DELAY = 150;
/** In screen pixels. A short scan is stretched to the least height, and a long one widened. */
const LEAST = { height: 90, width: 48 };
const LONGEST_BAR = 110;

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const makeTrack = (id) => makeSvg("svg", { id, viewBox: "0 0 1 1", preserveAspectRatio: "none" });
const makeSlider = (id) => make("input", { id, type: "range", min: -1, max: 1, step: 0.05, value: 0 });

const outline = makeSvg("svg", { id: "plug-outline" });
const scale = make("p", { id: "plug-scale", className: "badge" });
const section = make("img", { id: "plug-section", alt: "Lengthwise section", draggable: false });
const edges = makeTrack("plug-edges");
const profile = makeTrack("plug-profile");
const mark = make("i", { id: "plug-mark" });
const tracks = make("div", { id: "plug-tracks", hidden: true }, section, edges, profile, mark);
const room = make("div", { id: "plug-room" }, tracks);
const caption = make("p", { id: "plug-caption" });
const legend = make("div", { id: "plug-legend" });
const boxKey = make("p", { id: "plug-key" }, "Analysed box");
const contrast = makeSlider("plug-contrast");
const brightness = makeSlider("plug-brightness");
const greys = [make("label", {}, "Contrast", contrast), make("label", {}, "Brightness", brightness)];
const panel = make("div", { id: "plug", hidden: true }, caption, room, legend, boxKey, ...greys);
pane.append(outline, scale);
$("stage").append(panel);

/** What the server said of the scan on show, and the request that it answers. */
let scan = null;
let asked = null;
/** The view that is chosen, and the one that has reached the stage. */
let chosen = 0;
let staged = null;
let sectionTimer;

export const isPlug = (specimen) => specimen?.unit === "slice" && specimen.views > 0;
const findSlice = (view) => scan?.slices.find((each) => each.view === view);
const turnTo = (view) => pane.dispatchEvent(new CustomEvent("turn", { detail: view }));

function makeUrl(what, specimen, view, side) {
  const [middle, span] = [0.5 - brightness.valueAsNumber, 1.2 * 5 ** -contrast.valueAsNumber];
  const greys = `middle=${middle.toFixed(2)}&span=${span.toFixed(3)}`;
  return `/${what}/${specimen.number}/${view}?side=${side}&${greys}&run=${state.run}`;
}

export const sliceUrl = (specimen, view, side) => makeUrl("slices", specimen, view, side);

/** Follow the specimen on show to one of its views, which may be of another scan. */
export async function followView(view = chosen) {
  const specimen = state.current;
  const names = JSON.stringify(state.classes.map((each) => each.name));
  chosen = view;
  panel.hidden = !isPlug(specimen);
  if (panel.hidden && !asked) return;
  const isSameScan = asked?.specimen === specimen && (!scan || findSlice(view));
  if (isSameScan && scan && !section.hasAttribute("src")) loadSectionSoon();
  if (isSameScan && asked.names === names) return drawPanel();
  const own = (asked = panel.hidden ? null : { specimen, names });
  if (!isSameScan) {
    scan = null;
    section.removeAttribute("src");
  }
  drawPanel();
  drawOverStage();
  if (panel.hidden) return;
  // The stage says why a scan cannot be read.
  const answer = await get(`/api/plugs/${specimen.number}/${view}`).catch(() => null);
  if (asked !== own) return;
  if (!answer) return (asked = null);
  scan = answer;
  followView();
  drawOverStage();
}

/** Note what the stage now shows: a whole slice, or only its box. Null where it shows nothing. */
export function followStage(picture) {
  staged = picture;
  drawOverStage();
}

function loadSectionSoon() {
  clearTimeout(sectionTimer);
  const own = (sectionTimer = setTimeout(async () => {
    const shown = scan;
    if (!shown?.hasLength) return;
    const url = makeUrl("lengthwise", state.current, shown.slices[0].view, SIDES.usual);
    const outcome = await load(url).catch((error) => error);
    if (scan !== shown || sectionTimer !== own) return;
    if (outcome instanceof Error) caption.textContent = caption.title = outcome.message;
    else section.src = outcome;
  }, SECTION_DELAY));
}

function drawOverStage() {
  const slice = staged && findSlice(staged.view);
  outline.replaceChildren();
  scale.replaceChildren();
  if (!slice) return;
  const [x, y, width, height] = slice.box;
  if (staged.isWhole) {
    const tick = scan.width / 25;
    outline.setAttribute("viewBox", `0 0 ${scan.width} ${scan.height}`);
    outline.append(
      makeSvg("rect", { x, y, width, height }),
      makeSvg("path", { d: `M0,${scan.row + 0.5}h${tick}M${scan.width},${scan.row + 0.5}h${-tick}` }),
    );
  }
  if (!scan.pixelSize) return scale.append("No scale: the voxel size is unknown");
  const [across, down] = staged.isWhole ? [scan.width, scan.height] : [width, height];
  const perUm = (getZoom() * Math.min(pane.clientWidth / across, pane.clientHeight / down)) / scan.pixelSize;
  const decade = 10 ** Math.floor(Math.log10(LONGEST_BAR / perUm));
  const um = decade * [5, 2, 1].find((each) => each === 1 || each * decade * perUm <= LONGEST_BAR);
  const bar = make("i");
  bar.style.width = `${um * perUm}px`;
  scale.append(bar, formatLength(um));
}

function formatLength(um) {
  const [value, unit] = um < 1000 ? [um, "µm"] : [um / 1000, "mm"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

function drawPanel() {
  tracks.hidden = !scan?.hasLength;
  const { profile: bands = [], beds = [], slices } = scan ?? {};
  const colours = bands.map(([name]) => colourOf(name) ?? "#999");
  redraw(legend, [beds, bands, colours], () =>
    beds.length
      ? beds.map(([name, first, last]) => {
          const where = `${slices[first].index}–${slices[last].index}`;
          const onclick = () => turnTo(slices[(first + last) >> 1].view);
          const title = `A bed of ${name}, in slices ${where}`;
          return make("button", { onclick, title }, named(name, colourOf(name)), make("small", {}, where));
        })
      : bands.filter(([, shares]) => Math.max(...shares) >= 0.2).map(([name]) => named(name, colourOf(name))),
  );
  if (tracks.hidden) return caption.replaceChildren();
  mark.style.top = `${100 * (findSlice(chosen)?.place ?? 0)}%`;
  tracks.classList.toggle("with-profile", bands.length > 0);
  redraw(profile, [scan, colours], () => drawProfile(colours));
  redraw(edges, slices, () => {
    const trace = (getX) => `M${slices.map(({ box, place }) => `${getX(box) / scan.width},${place}`).join(" ")}`;
    return [makeSvg("path", { d: trace(([x]) => x) + trace(([x, , width]) => x + width) })];
  });
  fitSection();
}

/** Each slice's probabilities, stacked from the left, and each bed as a bar on their right. */
function drawProfile(colours) {
  const places = scan.slices.map((each) => each.place);
  const half = places.length > 1 ? (places.at(-1) - places[0]) / (places.length - 1) / 2 : 0.5;
  const between = places.slice(1).map((place, at) => (place + places[at]) / 2);
  const cuts = [Math.max(0, places[0] - half), ...between, Math.min(1, places.at(-1) + half)];
  const reach = places.map(() => 0);
  const bands = scan.profile.map(([name, shares], code) => {
    const steps = shares.map((share, at) => `H${0.75 * (reach[at] += share)}V${cuts[at + 1]}`);
    const d = `M0,${cuts[0]}${steps.join("")}H0z`;
    return makeSvg("path", { d, fill: colours[code] }, makeSvg("title", {}, name));
  });
  const beds = scan.beds.map(([name, first, last]) => {
    const extent = { x: 0.85, width: 0.15, y: cuts[first], height: cuts[last + 1] - cuts[first] };
    return makeSvg("rect", { ...extent, fill: colourOf(name) ?? "#999" }, makeSvg("title", {}, name));
  });
  return [...bands.reverse(), ...beds];
}

/** Give the section its true shape where that can be read, and say so where it has not. */
function fitSection() {
  if (tracks.hidden) return;
  const beside = profile.getBoundingClientRect().width;
  const [mostWidth, mostHeight] = [room.clientWidth - beside, room.clientHeight];
  const zoom = Math.min(mostWidth / scan.width, mostHeight / scan.length);
  const width = Math.max(zoom * scan.width, LEAST.width);
  const height = Math.max(zoom * scan.length, Math.min(LEAST.height, mostHeight));
  Object.assign(tracks.style, { gridTemplateColumns: `${width}px auto`, height: `${height}px` });
  const stretch = height / scan.length / (width / scan.width);
  const length = scan.pixelSize && scan.isToScale && formatLength(scan.length * scan.pixelSize);
  const factor = Number(Math.max(stretch, 1 / stretch).toPrecision(2));
  const distortion = factor > 1 && `${stretch > 1 ? "stretched" : "shortened"} ${factor}×`;
  const remark = scan.isToScale ? distortion || "" : "not to scale";
  caption.textContent = `Lengthwise${length ? `, ${length}` : ""}\n${remark}`;
}

function pickSlice(event) {
  const { top, height } = tracks.getBoundingClientRect();
  const measure = (slice) => Math.abs(slice.place - (event.clientY - top) / height);
  turnTo(scan.slices.reduce((best, each) => (measure(each) < measure(best) ? each : best)).view);
}

tracks.onpointerdown = (event) => {
  tracks.setPointerCapture(event.pointerId);
  pickSlice(event);
};
tracks.onpointermove = (event) => scan && tracks.hasPointerCapture(event.pointerId) && pickSlice(event);
for (const slider of [contrast, brightness]) {
  slider.title = "Double-click to reset";
  slider.oninput = () => {
    turnTo(chosen);
    loadSectionSoon();
  };
  slider.onpointerup = () => slider.blur(); // The keys go on deciding.
  slider.onkeydown = (event) => event.key.startsWith("Arrow") && event.stopPropagation();
  slider.ondblclick = () => {
    slider.value = 0;
    slider.oninput();
  };
}
pane.addEventListener("zoom", drawOverStage);
new ResizeObserver(drawOverStage).observe(pane);
new ResizeObserver(fitSection).observe(room);
