// `Atomics` for one thread. Scripts use its `wait` to sleep without an `await`.

import { poll } from 'guildhall:handles';
import { unavailable } from '../errors.js';

/** @param {(old: any, ...operands: any[]) => unknown} operation */
const updating =
  (operation) =>
  (/** @type {any} */ array, /** @type {number} */ index, /** @type {unknown[]} */ ...operands) => {
    const old = array[index];
    array[index] = operation(old, ...operands);
    return old;
  };

export const Atomics = {
  add: updating((old, value) => old + value),
  and: updating((old, value) => old & value),
  compareExchange: updating((old, expected, value) => (old === expected ? value : old)),
  exchange: updating((_, value) => value),
  load: updating((old) => old),
  notify: () => 0,
  or: updating((old, value) => old | value),
  /** @param {Int32Array} array @param {number} index @param {number} value */
  store: (array, index, value) => (array[index] = value),
  sub: updating((old, value) => old - value),
  /** @param {Int32Array} array @param {number} index @param {number} value */
  wait(array, index, value, timeout = Infinity) {
    if (array[index] !== value) return 'not-equal';
    if (!Number.isFinite(Number(timeout)))
      throw unavailable('Atomics.wait without a timeout', 'There is no other thread to end it.');
    poll([], Math.max(0, timeout));
    return 'timed-out';
  },
  xor: updating((old, value) => old ^ value),
};
