// `Intl`, and the `toLocale…` methods that rest on it.

import { Intl as english } from 'skeleton:intl';
import { lacking, unavailable } from '../errors.js';
import { Collator } from './collation.js';
import { DateTimeFormat, withDefaults } from './dates.js';
import { firstTag, supportedLocalesOf } from './locales.js';
import { NumberFormat } from './numbers.js';
import { toZone, zoneName } from './zones.js';

/** The older constructors also work without `new`. @param {new (...args: any[]) => object} Class */
const callable = (Class) =>
  new Proxy(Object.assign(Class, { supportedLocalesOf }), { apply: (_, __, args) => new Class(...args) });

/** wasm-rquickjs's would answer in English whatever they were asked. @param {string} name */
const englishOnly = (name) =>
  new Proxy(english[name], {
    construct(Class, args) {
      if (/^en\b/.test(firstTag(args[0]))) return new Class(...args);
      throw unavailable(`Intl.${name} for ${firstTag(args[0])}`, 'It has only English.');
    },
  });

export const Intl = {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
  ListFormat: englishOnly('ListFormat'),
  PluralRules: englishOnly('PluralRules'),
  RelativeTimeFormat: englishOnly('RelativeTimeFormat'),
  Segmenter: english.Segmenter,
  getCanonicalLocales: english.getCanonicalLocales,
  ...lacking('Intl', 'DisplayNames Locale supportedValuesOf', 'Spell the names out in the script.'),
};

/** @param {object} prototype @param {Record<string, Function>} methods */
function define(prototype, methods) {
  for (const [name, value] of Object.entries(methods)) Object.defineProperty(prototype, name, { value });
}

/** A sort or a table asks for the same one many times over. @template T @param {new (...args: any[]) => T} Class */
function reusing(Class) {
  /** @type {{ key: string, instance: T } | undefined} */
  let last;
  return (/** @type {unknown} */ locales, /** @type {unknown} */ options) => {
    const key = options === undefined ? `${locales}` : JSON.stringify([locales, options]);
    if (last?.key !== key) last = { key, instance: new Class(locales, options) };
    return last.instance;
  };
}

const [collator, numberFormat] = [reusing(Collator), reusing(NumberFormat)];

define(String.prototype, {
  /** @param {unknown} other @param {unknown} [locales] @param {unknown} [options] */
  localeCompare(other, locales, options) {
    return collator(locales, options).compare(this, other);
  },
});

for (const { prototype } of [Number, BigInt]) {
  define(prototype, {
    /** @param {unknown} [locales] @param {unknown} [options] */
    toLocaleString(locales, options) {
      return numberFormat(locales, options).format(this.valueOf());
    },
  });
}

/** @param {'date' | 'time' | 'any'} fields */
const localized = (fields) =>
  /** @this {Date} @param {unknown} [locales] @param {object} [options] */
  function (locales, options) {
    return Number.isNaN(this.getTime())
      ? 'Invalid Date'
      : new DateTimeFormat(locales, withDefaults(options, fields, fields)).format(this);
  };

/** V8 ends these with the zone's name. @param {() => string} original */
const withZone = (original) =>
  /** @this {Date} */
  function () {
    const [text, time] = [original.call(this), this.getTime()];
    return Number.isNaN(time) ? text : `${text} (${zoneName(toZone(), time, 'long')})`;
  };

define(Date.prototype, {
  toLocaleString: localized('any'),
  toLocaleDateString: localized('date'),
  toLocaleTimeString: localized('time'),
  toString: withZone(Date.prototype.toString),
  toTimeString: withZone(Date.prototype.toTimeString),
});
