// What is fetched for each specimen: its facts, its views' captions and its nearest examples.

import { $, make, makeSwatch, tail } from "./dom.js";
import { fill, SIDES } from "./pictures.js";
import { get } from "./server.js";
import { colourOf, state } from "./state.js";
import { currentUrl, describe } from "./viewer.js";
import { shorten } from "./wording.js";

export function clearDetails() {
  $("facts").textContent = $("examples-problem").textContent = "";
  $("examples").replaceChildren();
}

export async function drawDetails(specimen) {
  // A server that has gone is reported by the poll.
  const details = await get(`/api/specimens/${specimen.number}`).catch(() => null);
  if (!details || specimen !== state.current) return;
  $("facts").textContent = $("facts").title = details.facts.join("  ·  ");
  describe(details.views);
  $("nearest").hidden = !details.examples.length;
  $("examples").replaceChildren(...details.examples.map(example));
}

function example({ label, specimen, picture }) {
  const url = (side) => `${picture}?side=${side}&run=${state.run}`;
  const image = fill(make("img", { alt: "" }), url(SIDES.small), (error) => {
    if (!image.isConnected) return;
    Object.assign(image.parentElement, { className: "missing", onclick: null });
    $("examples-problem").textContent = error.message;
  });
  const onclick = () => {
    for (const id of ["compare-own", "compare-other"]) $(id).removeAttribute("src");
    fill($("compare-own"), currentUrl());
    fill($("compare-other"), url(SIDES.usual));
    $("compare-own-text").textContent = state.current.name;
    $("compare-other-text").textContent = `${label}: ${specimen}`;
    $("compare-dialog").showModal();
  };
  const text = make("span", { className: "clip" }, shorten(label));
  const name = make("span", { className: "named", title: label }, makeSwatch(colourOf(label)), text);
  return make("button", { onclick }, image, name, tail("small", specimen));
}
