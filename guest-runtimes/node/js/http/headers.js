// The `Headers` of `fetch`, and what makes a header valid.

import { inspect } from 'node:util';
import { coded } from '../errors.js';

/** @param {string} name */
export function validateHeaderName(name, label = 'Header name') {
  if (typeof name !== 'string' || !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
    throw coded('ERR_INVALID_HTTP_TOKEN', `${label} must be a valid HTTP token ["${name}"]`, TypeError);
  }
}

/** @param {string} name @param {unknown} value */
export function validateHeaderValue(name, value) {
  if (value === undefined)
    throw coded('ERR_HTTP_INVALID_HEADER_VALUE', `Invalid value "undefined" for header "${name}"`, TypeError);
  if (/[^\t\x20-\x7e\x80-\xff]/.test(`${value}`)) {
    throw coded('ERR_INVALID_CHAR', `Invalid character in header content ["${name}"]`, TypeError);
  }
}

/** @param {unknown} name */
const key = (name) => `${name}`.toLowerCase();

export class Headers {
  /** @type {Map<string, string[]>} */
  #fields = new Map();

  /** @param {any} [init] */
  constructor(init) {
    for (const [name, value] of init?.[Symbol.iterator] ? init : Object.entries(init ?? {})) this.append(name, value);
  }

  /** @param {string} name @param {unknown} value */
  append(name, value) {
    const text = `${value}`.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, '');
    validateHeaderName(key(name));
    validateHeaderValue(name, text);
    this.#fields.set(key(name), [...(this.#fields.get(key(name)) ?? []), text]);
  }

  /** @param {string} name @param {unknown} value */
  set(name, value) {
    this.delete(name);
    this.append(name, value);
  }

  /** @param {string} name */
  delete(name) {
    this.#fields.delete(key(name));
  }

  /** @param {string} name */
  get(name) {
    return this.#fields.get(key(name))?.join(key(name) === 'cookie' ? '; ' : ', ') ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.#fields.has(key(name));
  }

  getSetCookie() {
    return [...(this.#fields.get('set-cookie') ?? [])];
  }

  /** @returns {Generator<[string, string]>} */
  *entries() {
    for (const name of [...this.#fields.keys()].sort()) {
      for (const value of name === 'set-cookie' ? this.getSetCookie() : [this.get(name) ?? '']) yield [name, value];
    }
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  /** @param {(value: string, name: string, headers: Headers) => void} callback @param {unknown} [self] */
  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return 'Headers';
  }

  [inspect.custom]() {
    return `Headers ${inspect(Object.fromEntries(this))}`;
  }
}
