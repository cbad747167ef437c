// Requests to the `microfacies review` command.

import { absorb, state } from "./state.js";

const GONE = "The review command is not answering. Start it again, and this page will carry on.";
let sent = 0;
let heard = 0;

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The request failed (${response.status}). See the command's terminal.`);
}

export const get = async (path) => (await request(path)).json();

/** `run` ties the specimens' numbers to the command that gave them out. */
export const post = (path, content) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ run: state.run, after: state.revision, ...content }),
  });

async function exchange(send) {
  const turn = ++sent;
  const { made, run, ...news } = await (await send()).json();
  if (run !== state.run) return location.reload();
  absorb(news, turn > heard);
  heard = Math.max(heard, turn);
  return made;
}

/** Resolves once the change is on the disk, with its revision if it has one. */
export const change = (path, content) => exchange(() => post(path, content));

export const poll = () =>
  exchange(() => request(`/api/news?after=${state.revision}&advice=${state.advice}`));
