// Timers, which last no longer than the call that set them.

import { core } from "ext:core/mod.js";

const running = new Map();
let lastId = 0;

function start(callback, delay, args, repeats) {
  if (typeof callback !== "function") throw new TypeError("a timer needs a function to call");
  const id = ++lastId;
  const fire = () => {
    if (!repeats) running.delete(id);
    callback(...args);
  };
  running.set(id, core.createTimer(fire, delay, undefined, repeats, true));
  return id;
}

function clear(id) {
  if (running.has(id)) core.cancelTimer(running.get(id));
  running.delete(id);
}

export function clearAllTimers() {
  for (const id of running.keys()) clear(id);
}

export const timers = {
  setTimeout: (callback, delay, ...args) => start(callback, delay, args, false),
  setInterval: (callback, delay, ...args) => start(callback, delay, args, true),
  clearTimeout: clear,
  clearInterval: clear,
};
