// Zoom about the pointer, and drag to pan.

import { $ } from "./dom.js";

const MOST = 16;
const stage = $("stage");
const picture = $("picture");
const at = { scale: 1, x: 0, y: 0 };

export const isZoomed = () => at.scale > 1;
export const fit = () => zoom(1 / MOST);
export const toggle = (...point) => (isZoomed() ? fit() : zoom(3, ...point));

export function zoom(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  const wasZoomed = isZoomed();
  const scale = Math.min(MOST, Math.max(1, at.scale * factor));
  const ratio = scale / at.scale;
  at.scale = scale;
  move(x - ratio * (x - at.x), y - ratio * (y - at.y));
  stage.classList.toggle("zoomed", isZoomed());
  $("zoom-fit").textContent = isZoomed() ? `${scale.toFixed(1)}×` : "Fit";
  if (isZoomed() && !wasZoomed) stage.dispatchEvent(new Event("zoomed"));
}

function move(x, y) {
  const within = (offset, side) => Math.min(0, Math.max(side * (1 - at.scale), offset));
  at.x = within(x, stage.clientWidth);
  at.y = within(y, stage.clientHeight);
  picture.style.transform = `translate(${at.x}px, ${at.y}px) scale(${at.scale})`;
}

function pointOf(event) {
  const { left, top } = stage.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

function wheel(event) {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), ...pointOf(event));
}

let dragged = 0;
stage.addEventListener("wheel", wheel, { passive: false });
stage.onpointerdown = (event) => {
  dragged = 0;
  stage.setPointerCapture(event.pointerId);
};
stage.onpointermove = ({ pointerId, movementX, movementY }) => {
  if (!stage.hasPointerCapture(pointerId)) return;
  dragged += Math.abs(movementX) + Math.abs(movementY);
  move(at.x + movementX, at.y + movementY);
};
stage.onclick = (event) => dragged < 4 && toggle(...pointOf(event));
$("zoom-in").onclick = () => zoom(1.5);
$("zoom-out").onclick = () => zoom(1 / 1.5);
$("zoom-fit").onclick = fit;
