// Requests to the `microfacies review` command.

import { absorb, remember, state } from "./state.js";

const GONE = "The review command is not answering. Start it again, and this page will carry on.";
const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
let sent = 0;
let heard = 0;

/** Every request, a picture's too, goes through here. An error carries the reply's other parts. */
export async function request(path, options) {
  const url = new URL(path, location.href);
  url.searchParams.set("token", TOKEN);
  const response = await fetch(url, options).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response;
  const { error, ...rest } = await response.json().catch(() => ({}));
  const unexplained = `The request failed (${response.status}). See the command's terminal.`;
  throw Object.assign(new Error(error ?? unexplained), rest);
}

export const get = async (path) => (await request(path)).json();

/** `run` ties the specimens' numbers to the command that gave them out. */
export const post = (path, content) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ run: state.run, after: state.revision, who: state.who, ...content }),
  });

async function exchange(send) {
  const turn = ++sent;
  const { made, undone, run, ...news } = await (await send()).json();
  if (run !== state.run) {
    remember();
    state.isReloading = true;
    location.reload();
    throw new Error("The review command was started again.");
  }
  absorb(news, turn > heard);
  heard = Math.max(heard, turn);
  if (made) state.own.push(made);
  return undone;
}

/** Resolves once the change is on the disk. An undo resolves to what it took back. */
export const change = (path, content) => exchange(() => post(path, content));

export const poll = () =>
  exchange(() => request(`/api/news?after=${state.revision}&advice=${state.advice}`));
