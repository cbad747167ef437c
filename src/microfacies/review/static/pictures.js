// Pictures are fetched a few at a time, so that a decision never waits for a free connection.

import { request } from "./server.js";
import { state } from "./state.js";

export const SIDES = { small: 240, usual: 1280, large: 4096 };
const AT_ONCE = 3;
const KEPT = 120;
const kept = new Map();
let waiting = [];
let running = 0;

export const pictureUrl = (specimen, view, side) =>
  `/pictures/${specimen.number}/${view}?side=${side}&run=${state.run}`;

/** Resolves to an address that shows at once. What is `urgent` goes before all that waits. */
export function load(url, urgent = false) {
  const job = kept.get(url) ?? queued(url);
  kept.delete(url);
  kept.set(url, job);
  if (urgent && waiting.includes(job)) waiting = [job, ...waiting.filter((each) => each !== job)];
  if (kept.size > KEPT) forget(kept.keys().next().value);
  start();
  return job.promise;
}

/** Fill an `img`, which stays blank where the picture cannot be had. */
export function fill(image, url, failed = (error) => (image.title = error.message)) {
  load(url).then((address) => (image.src = address), failed);
  return image;
}

/** Drop what has not been started, because the user has moved on. */
export function abandon() {
  for (const job of waiting) kept.delete(job.url);
  waiting = [];
}

function queued(url) {
  const job = { url };
  job.promise = new Promise((resolve, reject) => Object.assign(job, { resolve, reject }));
  job.promise.catch(() => kept.delete(url)); // A file may be put back, so it is tried again.
  waiting.push(job);
  return job;
}

function forget(url) {
  kept.get(url).promise.then(URL.revokeObjectURL, () => {});
  kept.delete(url);
}

function start() {
  while (running < AT_ONCE && waiting.length) {
    const { url, resolve, reject } = waiting.shift();
    running += 1;
    request(url)
      .then(async (response) => URL.createObjectURL(await response.blob()))
      .then(resolve, reject)
      .finally(() => {
        running -= 1;
        start();
      });
  }
}
