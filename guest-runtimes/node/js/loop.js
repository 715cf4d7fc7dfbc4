// The event loop, with Node's phases: timers, then I/O, then immediates, with ticks and promise
// reactions after every callback.

import { run_jobs, set_hook } from 'guildhall:engine';
import { poll } from 'guildhall:handles';
import { now } from 'guildhall:system';

/**
 * @typedef {{ run(): void, referenced: boolean }} Task keeps the process alive while `referenced`
 * @typedef {Task & { due: number, rank: number }} Timer
 */

/** Timers that are set within this many milliseconds fire in order of their delays. */
const SAME_MOMENT = 10;

/** @type {(() => void)[]} */
let ticks = [];
/** @type {(() => void)[]} */
let completions = [];
/** @type {Timer[]} The next to fire is last. */
const timers = [];
/** @type {Set<Task>} */
export const immediates = new Set();
/** @type {Map<number, Task>} Each runs once, when its handle is ready. */
export const watchers = new Map();
/** @type {Map<Promise<unknown>, unknown>} */
const rejections = new Map();

let started = 0;
let moment = -Infinity;

export const handlers = {
  /** @type {(error: unknown) => void} */
  exception: () => {},
  /** @type {(reason: unknown, promise: Promise<unknown>) => void} */
  rejection: () => {},
};

set_hook('rejection', (promise, reason, handled) =>
  handled ? rejections.delete(promise) : rejections.set(promise, reason),
);

export function startClock() {
  started = now();
}

/** Milliseconds since the process began. */
export const uptime = () => now() - started;

/** @param {() => void} callback */
export function tick(callback) {
  ticks.push(callback);
}

/** Runs `callback` as if a thread had just finished some I/O. @param {() => void} callback */
export function complete(callback) {
  completions.push(callback);
}

/**
 * This engine is slower than V8, so by the clock alone `setTimeout(a, 2); setTimeout(b, 1)` could
 * run `a` first. Timers are ranked as if such neighbours were set at once, and never fire early.
 * @param {Timer} timer @param {number} delay
 */
export function schedule(timer, delay) {
  const time = now();
  if (time - moment > SAME_MOMENT) moment = time;
  timer.due = time + delay;
  timer.rank = moment + delay;
  let [low, high] = [0, timers.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (timers[middle].rank > timer.rank) low = middle + 1;
    else high = middle;
  }
  timers.splice(low, 0, timer);
}

/** @param {Timer} timer */
export function unschedule(timer) {
  const index = timers.lastIndexOf(timer);
  if (index >= 0) timers.splice(index, 1);
}

/** @param {() => void} callback */
function attempt(callback) {
  try {
    callback();
    return true;
  } catch (error) {
    handlers.exception(error);
    return false;
  }
}

/** Runs a callback of the script's, and then all that it has queued. @param {() => void} callback */
export function dispatch(callback) {
  attempt(callback);
  for (;;) {
    while (ticks.length > 0) {
      const batch = ticks;
      ticks = [];
      for (const each of batch) attempt(each);
    }
    while (!attempt(run_jobs));
    if (ticks.length > 0) continue;
    if (rejections.size === 0) return;
    for (const [promise, reason] of [...rejections]) {
      if (rejections.delete(promise)) attempt(() => handlers.rejection(reason, promise));
    }
  }
}

/** @param {Task} task */
const referenced = (task) => task.referenced;

export const alive = () =>
  completions.length > 0 ||
  timers.some(referenced) ||
  immediates.values().some(referenced) ||
  watchers.values().some(referenced);

function runTimers() {
  const time = now();
  for (let timer; (timer = timers.at(-1)) && timer.due <= time;) {
    timers.pop();
    dispatch(timer.run.bind(timer));
  }
}

function runInputAndOutput() {
  const busy = completions.length > 0 || immediates.size > 0 || !alive();
  const patience = busy ? 0 : Math.max(0, (timers.at(-1)?.due ?? Infinity) - now());
  const ready = watchers.size > 0 || patience > 0 ? poll([...watchers.keys()], patience) : [];
  const batch = completions;
  completions = [];
  if (patience > 0) moment = -Infinity;
  batch.forEach(dispatch);
  for (const handle of ready) {
    const watcher = watchers.get(handle);
    watchers.delete(handle);
    if (watcher) dispatch(() => watcher.run());
  }
}

/** Returns when nothing is left that keeps the process alive. */
export function run() {
  // Node takes over a millisecond to get here, so its `setTimeout(f, 0)` precedes `setImmediate`.
  const wait = (timers.at(-1)?.due ?? Infinity) - now();
  if (wait > 0 && wait <= 1) poll([], wait);
  while (alive()) {
    runTimers();
    runInputAndOutput();
    for (const task of [...immediates]) if (immediates.delete(task)) dispatch(() => task.run());
  }
}
