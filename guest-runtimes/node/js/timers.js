// `node:timers` and `node:timers/promises`.

import { promisify } from 'node:util';
import { validateFunction } from 'skeleton:internal/validators';
import { AbortError } from './errors.js';
import { immediates, schedule, unschedule } from './loop.js';

/** @typedef {{ signal?: AbortSignal, ref?: boolean }} Options */

/** @type {Map<number, Timeout>} Timers that a script has turned into numbers. */
const numbered = new Map();
let lastNumber = 0;

class Task {
  referenced = true;

  ref() {
    this.referenced = true;
    return this;
  }

  unref() {
    this.referenced = false;
    return this;
  }

  hasRef() {
    return this.referenced;
  }
}

class Timeout extends Task {
  due = 0;
  rank = 0;
  _destroyed = false;
  #number = 0;
  #cleared = false;
  #args;

  /** @param {Function} callback @param {unknown} delay @param {unknown[]} args @param {boolean} repeat */
  constructor(callback, delay, args, repeat) {
    super();
    validateFunction(callback, 'callback');
    const milliseconds = Number(delay);
    this._idleTimeout = milliseconds >= 1 && milliseconds < 2 ** 31 ? Math.trunc(milliseconds) : 1;
    this._onTimeout = callback;
    this._repeat = repeat;
    this.#args = args;
    schedule(this, this._idleTimeout);
  }

  run() {
    if (this._repeat) schedule(this, this._idleTimeout);
    else this._destroyed = true;
    this._onTimeout(...this.#args);
  }

  refresh() {
    if (this.#cleared) return this;
    unschedule(this);
    schedule(this, this._idleTimeout);
    this._destroyed = false;
    return this;
  }

  close() {
    unschedule(this);
    numbered.delete(this.#number);
    this._destroyed = this.#cleared = true;
    return this;
  }

  [Symbol.toPrimitive]() {
    numbered.set((this.#number ||= ++lastNumber), this);
    return this.#number;
  }
}

class Immediate extends Task {
  /** @param {Function} callback @param {unknown[]} args */
  constructor(callback, args) {
    super();
    validateFunction(callback, 'callback');
    this.run = () => callback.apply(this, args);
    immediates.add(this);
  }
}

/** @param {Function} callback @param {unknown} [delay] @param {unknown[]} args */
export const setTimeout = (callback, delay, ...args) => new Timeout(callback, delay, args, false);

/** @param {Function} callback @param {unknown} [delay] @param {unknown[]} args */
export const setInterval = (callback, delay, ...args) => new Timeout(callback, delay, args, true);

/** @param {Function} callback @param {unknown[]} args */
export const setImmediate = (callback, ...args) => new Immediate(callback, args);

/** @param {unknown} timer */
export function clearTimeout(timer) {
  if (timer instanceof Timeout) timer.close();
  else if (typeof timer === 'number' || typeof timer === 'string') numbered.get(Number(timer))?.close();
}

export const clearInterval = clearTimeout;

/** @param {any} immediate */
export function clearImmediate(immediate) {
  immediates.delete(immediate);
}

/** @param {(done: () => void) => Task} start @param {unknown} value @param {Options} options */
function wait(start, value, { signal, ref = true } = {}) {
  return new Promise((resolve, reject) => {
    const aborted = () => reject(new AbortError(undefined, { cause: signal?.reason }));
    if (signal?.aborted) return aborted();
    const abort = () => {
      clearTimeout(task);
      clearImmediate(task);
      aborted();
    };
    const task = start(() => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
    task.referenced = ref;
    signal?.addEventListener('abort', abort, { once: true });
  });
}

export const promises = {
  /** @param {number} [delay] @param {unknown} [value] @param {Options} [options] */
  setTimeout: (delay, value, options) => wait((done) => setTimeout(done, delay), value, options),
  /** @param {unknown} [value] @param {Options} [options] */
  setImmediate: (value, options) => wait(setImmediate, value, options),
  /** @param {number} [delay] @param {unknown} [value] @param {Options} [options] */
  async *setInterval(delay, value, options) {
    for (;;) yield await promises.setTimeout(delay, value, options);
  },
  scheduler: {
    /** @param {number} delay @param {Options} [options] */
    wait: (delay, options) => promises.setTimeout(delay, undefined, options),
    yield: () => promises.setImmediate(),
  },
};

Object.defineProperty(setTimeout, promisify.custom, { value: promises.setTimeout });
Object.defineProperty(setImmediate, promisify.custom, { value: promises.setImmediate });
