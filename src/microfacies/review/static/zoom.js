// Zoom about the pointer, and drag to pan.

import { $, make } from "./dom.js";

const MOST = 16;
/** The part of the stage that zooms. A plug's panel lies beside it. */
export const pane = make("div", { id: "pane" }, ...$("stage").children);
$("stage").append(pane);
const at = { scale: 1, x: 0, y: 0 };

export const getZoom = () => at.scale;
export const isZoomed = () => at.scale > 1;
export const fit = () => zoom(1 / MOST);
export const toggle = (...point) => (isZoomed() ? fit() : zoom(3, ...point));

export function zoom(factor, x = pane.clientWidth / 2, y = pane.clientHeight / 2) {
  const scale = Math.min(MOST, Math.max(1, at.scale * factor));
  const ratio = scale / at.scale;
  at.scale = scale;
  move(x - ratio * (x - at.x), y - ratio * (y - at.y));
  $("stage").classList.toggle("zoomed", isZoomed());
  $("zoom-fit").textContent = isZoomed() ? `${scale.toFixed(1)}×` : "Fit";
  pane.dispatchEvent(new Event("zoom"));
}

function move(x, y) {
  const within = (offset, side) => Math.min(0, Math.max(side * (1 - at.scale), offset));
  at.x = within(x, pane.clientWidth);
  at.y = within(y, pane.clientHeight);
  pane.style.setProperty("--transform", `translate(${at.x}px, ${at.y}px) scale(${at.scale})`);
  pane.style.setProperty("--zoom", at.scale);
}

function pointOf(event) {
  const { left, top } = pane.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

function wheel(event) {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), ...pointOf(event));
}

let dragged = 0;
pane.addEventListener("wheel", wheel, { passive: false });
pane.onpointerdown = (event) => {
  dragged = 0;
  pane.setPointerCapture(event.pointerId);
};
pane.onpointermove = ({ pointerId, movementX, movementY }) => {
  if (!pane.hasPointerCapture(pointerId)) return;
  dragged += Math.abs(movementX) + Math.abs(movementY);
  move(at.x + movementX, at.y + movementY);
};
pane.onclick = (event) => dragged < 4 && toggle(...pointOf(event));
$("zoom-in").onclick = () => zoom(1.5);
$("zoom-out").onclick = () => zoom(1 / 1.5);
$("zoom-fit").onclick = fit;
