// `node:vm`. A context is a realm of its own, whose globals forward to the script's object.

import { check, new_realm, run_script } from 'guildhall:engine';
import { random } from 'guildhall:system';
import { ERR_INVALID_ARG_TYPE } from './errors.js';

/** @typedef {string | { filename?: string }} Options */

/** @type {WeakMap<object, { realm: number, global: any, own: Set<string> }>} */
const contexts = new WeakMap();

/** @param {Options} [options] */
const nameOf = (options) => (typeof options === 'string' ? options : (options?.filename ?? 'evalmachine.<anonymous>'));

/** @param {object} object */
function createContext(object = {}) {
  if (!contexts.has(object)) {
    const realm = new_realm();
    const global = run_script('', 'globalThis', realm);
    global.Math.random = random;
    // V8 gives every realm a console, which prints nothing.
    const silent = Object.fromEntries(Object.keys(console).map((name) => [name, () => {}]));
    for (const [name, value] of Object.entries({ console: silent, Intl })) {
      Object.defineProperty(global, name, { value, writable: true, configurable: true });
    }
    contexts.set(object, { realm, global, own: new Set(Object.getOwnPropertyNames(global)) });
  }
  return object;
}

/** @param {string} code @param {any} object @param {Options} [options] */
function runInContext(code, object, options) {
  const context = contexts.get(object);
  if (!context) throw new ERR_INVALID_ARG_TYPE('contextifiedObject', 'vm.Context', object);
  const { realm, global, own } = context;
  for (const name of Object.getOwnPropertyNames(object)) {
    const forward = { get: () => object[name], set: (/** @type {unknown} */ value) => (object[name] = value) };
    // A `var` of an earlier run cannot be redefined.
    if (!Reflect.defineProperty(global, name, { ...forward, enumerable: true, configurable: true }))
      global[name] = object[name];
  }
  try {
    return run_script(nameOf(options), `${code}`.toWellFormed(), realm);
  } finally {
    for (const name of Object.keys(global)) if (!own.has(name)) Reflect.set(object, name, global[name]);
  }
}

/** @param {string} code @param {object} [object] @param {Options} [options] */
const runInNewContext = (code, object, options) => runInContext(code, createContext(object), options);

/** @param {string} code @param {Options} [options] */
const runInThisContext = (code, options) => run_script(nameOf(options), `${code}`.toWellFormed());

class Script {
  #code;
  #name;

  /** @param {string} code @param {Options} [options] */
  constructor(code, options) {
    this.#code = `${code}`.toWellFormed();
    this.#name = nameOf(options);
    check(this.#name, this.#code, false);
  }

  /** @param {object} object */
  runInContext(object) {
    return runInContext(this.#code, object, this.#name);
  }

  /** @param {object} [object] */
  runInNewContext(object) {
    return runInNewContext(this.#code, object, this.#name);
  }

  runInThisContext() {
    return runInThisContext(this.#code, this.#name);
  }
}

export default {
  ...{ Script, createContext, runInContext, runInNewContext, runInThisContext },
  /** @param {string} code @param {string[]} parameters @param {Options} [options] */
  compileFunction: (code, parameters = [], options) =>
    runInThisContext(`(function (${parameters}) {${code}\n})`, options),
  isContext: (/** @type {object} */ object) => contexts.has(object),
};
