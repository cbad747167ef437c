// The specimen's pictures: one on the stage, and the others in a strip or on a slider.

import { $, make } from "./dom.js";
import { fill, load, pictureUrl, SIDES } from "./pictures.js";
import { followStage, followView, isPlug, sliceUrl } from "./plug.js";
import { state } from "./state.js";
import { fit, isZoomed, pane } from "./zoom.js";

const MOST_IN_STRIP = 12;
let view = 0;
let captions = [];
let showsEvidence = false;
/** The picture that the stage should show: its `url`, its `view`, and whether it `isWhole`. */
let wanted = null;
/** The fetch that is under way for the stage, if there is one. */
let loading = null;

const hasSlider = (specimen) => specimen.unit !== "field" || specimen.views > MOST_IN_STRIP;
const firstView = (specimen) => (specimen.unit === "field" ? 0 : specimen.views >> 1);
const inStrip = (specimen) =>
  specimen.views < 2 || hasSlider(specimen) ? [] : [...Array(specimen.views).keys()];
const evidenceClass = () => state.hasEvidence && state.offered?.predicted;
const plainUrl = (specimen, ...rest) => (isPlug(specimen) ? sliceUrl : pictureUrl)(specimen, ...rest);

export const currentUrl = () => pictureUrl(state.current, view, SIDES.usual);

export function prefetch(specimen, urgent = false) {
  if (specimen?.views) load(plainUrl(specimen, firstView(specimen), SIDES.usual), urgent);
}

export function open(specimen) {
  captions = [];
  loading = null;
  $("picture").removeAttribute("src"); // Never one specimen's rock under another's name.
  followStage(null);
  $("picture").alt = specimen.name;
  $("slices").hidden = specimen.views < 2 || !hasSlider(specimen);
  $("slider").max = specimen.views - 1;
  $("strip").hidden = !inStrip(specimen).length;
  fit();
  turnTo(firstView(specimen));
  const thumbnails = inStrip(specimen).map((at) =>
    make("button", { ariaLabel: `Field ${at + 1}`, onclick: () => turnTo(at) }, make("img", { alt: "" })),
  );
  $("strip").replaceChildren(...thumbnails);
  label();
}

export function fillStrip(specimen) {
  const images = $("strip").querySelectorAll("img");
  images.forEach((image, at) => fill(image, pictureUrl(specimen, at, SIDES.small)));
}

export function describe(views) {
  captions = views;
  label();
}

export const turn = (by) => turnTo(view + by);

export function toggleEvidence() {
  showsEvidence = !showsEvidence && state.hasEvidence;
  turnTo(view);
}

function turnTo(at) {
  const specimen = state.current;
  view = Math.max(0, Math.min(specimen.views - 1, at));
  label();
  followView(view);
  if (!specimen.views) {
    wanted = null;
    $("stage-text").textContent = specimen.guess?.reason ?? "This specimen has no picture.";
    return;
  }
  const side = isZoomed() ? SIDES.large : SIDES.usual;
  wanted = { view, side, isWhole: true, url: plainUrl(specimen, view, side) };
  if (showsEvidence && evidenceClass()) {
    const evidence = state.classes.findIndex((each) => each.name === evidenceClass());
    wanted = { view, side, url: `${pictureUrl(specimen, view, side)}&evidence=${evidence}` };
  }
  draw();
}

/** One picture is fetched at a time, so that a dragged slider skips the slices that it passes. */
async function draw() {
  if (loading) return;
  const picture = wanted;
  const own = (loading = load(picture.url, true).catch((error) => error));
  $("stage-text").textContent = "";
  setTimeout(() => loading === own && ($("stage-text").textContent = "Loading…"), 400);
  const outcome = await own;
  if (loading !== own) return;
  loading = null;
  $("stage-text").textContent = outcome.message ?? "";
  if (outcome instanceof Error) $("picture").removeAttribute("src");
  else $("picture").src = outcome;
  followStage(outcome instanceof Error ? null : picture);
  if (wanted.url !== picture.url) draw();
}

function label() {
  const { unit, views } = state.current;
  [...$("strip").children].forEach((button, at) => (button.ariaPressed = at === view));
  $("slider").value = view;
  $("slider-title").textContent = `${unit[0].toUpperCase()}${unit.slice(1)} ${view + 1} of ${views}`;
  $("view-caption").textContent = captions[view] ?? "";
  $("evidence").hidden = !state.hasEvidence;
  $("evidence").ariaPressed = showsEvidence;
  $("legend").hidden = !(showsEvidence && evidenceClass());
  $("legend-class").textContent = `for ${evidenceClass()}`;
}

$("slider").oninput = () => turnTo($("slider").valueAsNumber);
$("evidence").onclick = toggleEvidence;
pane.addEventListener("zoom", () => isZoomed() && wanted?.side === SIDES.usual && turnTo(view));
pane.addEventListener("turn", ({ detail }) => turnTo(detail));
