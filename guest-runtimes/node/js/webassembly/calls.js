// Calls between a script and its WebAssembly, and the values and errors that cross.
//
// A type is a letter: i and I for integers, f and F for floats, c for a function, e for any value.

import { set_hook } from 'guildhall:engine';
import * as native from 'guildhall:wasm';

const PAGE = 64 << 10;

/** @param {string} name */
function errorClass(name) {
  const { [name]: Class } = { [name]: class extends Error {} };
  Class.prototype.name = name;
  return Class;
}

export const errors = Object.fromEntries(
  ['CompileError', 'LinkError', 'RuntimeError'].map((name) => [name, errorClass(name)]),
);

/** @type {WeakMap<object, number>} The interpreter's number for each of its objects. */
export const numbers = new WeakMap();
/** @type {Map<number, ArrayBuffer>} The buffer that each memory has lent. */
export const buffers = new Map();
/** @type {unknown[]} The values that modules have been given references to. */
const values = [];
/** @type {((args: unknown[]) => unknown[])[]} */
const callbacks = [];

/** A memory that grows may move, so this comes between any WebAssembly and any script. */
function detachGrown() {
  for (const [memory, buffer] of buffers) {
    if (native.grow_memory(memory, 0) * PAGE === buffer.byteLength) continue;
    native.detach(buffer);
    buffers.delete(memory);
  }
}

/** Enters the interpreter, whose errors name their class as their code. @template T @param {() => T} work */
export function enter(work) {
  try {
    return work();
  } catch (error) {
    const { code, message } = Object(error);
    const Class = { ...errors, RangeError, TypeError }[/** @type {'TypeError'} */ (code)];
    throw Class ? new Class(message) : error;
  } finally {
    detachGrown();
  }
}

/** No script runs once this has returned: it leaves only primitives. @param {any} value @param {string} letter */
export function toWasm(value, letter) {
  if (letter === 'I') return BigInt.asIntN(64, value);
  if (letter !== 'c' && letter !== 'e') return +value;
  if (value === null) return null;
  if (letter === 'e') return values.push(value) - 1;
  if (typeof value !== 'function' || !numbers.has(value))
    throw new TypeError('The value must be null or a WebAssembly function');
  return numbers.get(value);
}

/** @param {any} value @param {string} letter */
export function fromWasm(value, letter) {
  if (value === null) return null;
  return letter === 'e' ? values[value] : letter === 'c' ? exportedFunction(value) : value;
}

/** @param {number} number */
export function exportedFunction(number) {
  const [parameters, results] = native
    .letters_of(number)
    .split('>')
    .map((letters) => [...letters]);
  /** @param {unknown[]} given */
  const exported = (...given) => {
    const args = parameters.map((letter, index) => toWasm(given[index], letter));
    const returned = enter(() => native.call(number, args)).map((value, index) => fromWasm(value, results[index]));
    return results.length > 1 ? returned : returned[0];
  };
  numbers.set(exported, number);
  return Object.defineProperty(exported, 'length', { value: parameters.length });
}

/** Numbers a script's function, for `new_function`. @param {Function} callback @param {string} letters */
export function importedFunction(callback, letters) {
  const [parameters, results] = letters.split('>');
  /** @param {unknown[]} args */
  const run = (args) => {
    const returned = callback(...args.map((value, index) => fromWasm(value, parameters[index])));
    const all = results.length > 1 ? [...returned] : [returned];
    return [...results].map((letter, index) => toWasm(all[index], letter));
  };
  return callbacks.push(run) - 1;
}

set_hook('import', (callback, args) => {
  detachGrown();
  return callbacks[callback](args);
});
