// The `WebAssembly` global, without SIMD, threads or exceptions.

import * as native from 'guildhall:wasm';
import { buffers, enter, errors, exportedFunction, fromWasm, importedFunction, numbers, toWasm } from './calls.js';

/** @typedef {ArrayBuffer | ArrayBufferView} Source @typedef {{ initial: number, maximum?: number }} Limits */

/** @type {Record<string, string>} */
const LETTERS = { i32: 'i', i64: 'I', f32: 'f', f64: 'F', anyfunc: 'c', externref: 'e' };

/** @param {object} object @param {Function} Class */
function numberOf(object, Class) {
  const number = object instanceof Class ? numbers.get(object) : undefined;
  if (number === undefined) throw new TypeError(`The value must be a WebAssembly.${Class.name}`);
  return number;
}

/** @param {Limits} limits @param {number} most @returns {[number, number | undefined]} */
function bounds({ initial, maximum }, most) {
  if (!(initial >= 0 && initial <= (maximum ?? most) && (maximum ?? 0) <= most)) throw new RangeError('Invalid limits');
  return [initial, maximum];
}

/** An omitted value is the type's zero. @param {unknown} value @param {string} letter */
function orDefault(value, letter) {
  if (value === undefined && letter !== 'e') value = letter === 'c' ? null : letter === 'I' ? 0n : 0;
  return toWasm(value, letter);
}

class Module {
  /** @param {Source} source */
  constructor(source) {
    const bytes = ArrayBuffer.isView(source)
      ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
      : new Uint8Array(source);
    numbers.set(
      this,
      enter(() => native.compile(bytes)),
    );
  }

  /** @param {Module} module */
  static imports = (module) =>
    native.imports(numberOf(module, Module)).map(([module, name, kind]) => ({ module, name, kind }));

  /** @param {Module} module */
  static exports = (module) => native.exports(numberOf(module, Module)).map(([name, kind]) => ({ name, kind }));
}

class Memory {
  /** @param {Limits} limits */
  constructor(limits) {
    numbers.set(
      this,
      enter(() => native.new_memory(...bounds(limits, 2 ** 16))),
    );
  }

  get buffer() {
    const number = numberOf(this, Memory);
    if (!buffers.has(number)) buffers.set(number, native.buffer(number));
    return buffers.get(number);
  }

  /** @param {number} pages */
  grow(pages) {
    return enter(() => native.grow_memory(numberOf(this, Memory), pages >>> 0));
  }
}

/** @param {object} object @param {Function} Class @returns {[number, string]} */
const typed = (object, Class) => [numberOf(object, Class), native.letters_of(numberOf(object, Class))];

class Table {
  /** @param {Limits & { element: string }} type @param {unknown} [value] */
  constructor(type, value) {
    const letter = LETTERS[type.element];
    numbers.set(
      this,
      enter(() => native.new_table(orDefault(value, letter), letter, ...bounds(type, 2 ** 32 - 1))),
    );
  }

  get length() {
    return this.grow(0, null);
  }

  /** @param {number} count @param {unknown} [value] */
  grow(count, value) {
    const [number, letter] = typed(this, Table);
    return enter(() => native.grow_table(number, count, orDefault(value, letter), letter));
  }

  /** @param {number} index */
  get(index) {
    const [number, letter] = typed(this, Table);
    return fromWasm(
      enter(() => native.get_element(number, index)),
      letter,
    );
  }

  /** @param {number} index @param {unknown} [value] */
  set(index, value) {
    const [number, letter] = typed(this, Table);
    enter(() => native.set_element(number, index, orDefault(value, letter), letter));
  }
}

class Global {
  /** @param {{ value: string, mutable?: boolean }} type @param {unknown} [value] */
  constructor(type, value) {
    const letter = LETTERS[type.value];
    numbers.set(this, native.new_global(orDefault(value, letter), letter, Boolean(type.mutable)));
  }

  get value() {
    const [number, letter] = typed(this, Global);
    return fromWasm(native.get_global(number), letter);
  }

  set value(value) {
    const [number, letter] = typed(this, Global);
    enter(() => native.set_global(number, toWasm(value, letter), letter));
  }

  valueOf() {
    return this.value;
  }
}

/** @type {Record<string, Function>} */
const CLASSES = { global: Global, memory: Memory, table: Table };

/** @param {string} kind @param {number} number */
function exported(kind, number) {
  if (kind === 'function') return exportedFunction(number);
  const object = Object.create(CLASSES[kind].prototype);
  numbers.set(object, number);
  return object;
}

class Instance {
  /** @param {Module} compiled @param {Record<string, Record<string, any>>} [given] */
  constructor(compiled, given) {
    const number = numberOf(compiled, Module);
    const imports = native.imports(number).map(([module, name, kind, letters], index) => {
      const value = given?.[module]?.[name];
      if (kind === 'function' ? typeof value === 'function' : value instanceof CLASSES[kind]) {
        return numbers.get(value) ?? native.new_function(number, index, importedFunction(value, letters));
      }
      if (kind === 'global' && value !== undefined) return native.new_global(toWasm(value, letters), letters, false);
      throw new errors.LinkError(`Import module="${module}" name="${name}": the value must be a ${kind}`);
    });
    const all = enter(() => native.instantiate(number, imports)).map(([name, kind, item]) => [
      name,
      exported(kind, item),
    ]);
    this.exports = Object.freeze(Object.assign(Object.create(null), Object.fromEntries(all)));
  }
}

export const WebAssembly = {
  ...{ ...errors, Global, Instance, Memory, Module, Table },
  compile: async (/** @type {Source} */ source) => new Module(source),

  /** @param {Source | Module} source @param {Record<string, Record<string, any>>} [imports] */
  async instantiate(source, imports) {
    const module = source instanceof Module ? source : new Module(source);
    // A start function must not run before the caller has its promise.
    const instance = new Instance(await module, imports);
    return module === source ? instance : { module, instance };
  },

  /** @param {Source} source */
  validate(source) {
    try {
      return Boolean(new Module(source));
    } catch {
      return false;
    }
  },
};
