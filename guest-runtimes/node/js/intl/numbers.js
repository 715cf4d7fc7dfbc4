// `Intl.NumberFormat`.

import { unavailable } from '../errors.js';
import { toLocale } from './locales.js';

/** @typedef {{ digits: string, point: number }} Decimal 0.`digits` times ten to the power of `point` */

/** @type {Record<string, string>} */
const SYMBOLS = {
  ...{
    USD: '$',
    EUR: '€',
    GBP: '£',
    JPY: '¥',
    CNY: 'CN¥',
    HKD: 'HK$',
    TWD: 'NT$',
    KRW: '₩',
    INR: '₹',
    CAD: 'CA$',
    AUD: 'A$',
    BRL: 'R$',
  },
  ...{
    'zh-CN CNY': '¥',
    'zh-CN USD': 'US$',
    'zh-CN JPY': 'JP¥',
    'zh-CN AUD': 'AU$',
    'ja-JP JPY': '￥',
    'ja-JP CNY': '元',
  },
  ...{
    'en-GB USD': 'US$',
    'en-GB JPY': 'JP¥',
    'en-CA USD': 'US$',
    'en-CA JPY': 'JP¥',
    'en-CA CAD': '$',
    'sv-SE SEK': 'kr',
    'sv-SE CNY': 'CNY',
    'sv-SE USD': 'US$',
  },
};
const WHOLE_CURRENCIES = ['JPY', 'KRW', 'VND', 'CLP', 'ISK'];

/** @type {[string, string]} */
const SPACE = ['literal', '\u00a0'];

/** @type {Record<string, [number, string[]]>} The digits in each step of compact notation, and the steps' names. */
const COMPACT = {
  en: [3, ['', 'K', 'M', 'B', 'T']],
  'en long': [3, ['', ' thousand', ' million', ' billion', ' trillion']],
  zh: [4, ['', '万', '亿', '万亿']],
  ja: [4, ['', '万', '億', '兆']],
};

/** ICU rounds the shortest decimal that names a double, so 1.005 becomes 1.01. @param {number | bigint} size @returns {Decimal} */
function toDecimal(size) {
  if (typeof size === 'bigint') return { digits: `${size}`, point: `${size}`.length };
  const [mantissa, exponent] = size.toExponential().split('e');
  return { digits: mantissa.replace('.', ''), point: Number(exponent) + 1 };
}

/** Keeps `count` digits, and rounds a half away from zero. @param {Decimal} decimal @param {number} count @returns {Decimal} */
function round({ digits, point }, count) {
  const kept = digits.slice(0, Math.max(0, count));
  if (!(digits[count] >= '5')) return { digits: kept, point: kept ? point : 1 };
  const raised = `${BigInt(kept) + 1n}`;
  return { digits: raised, point: point + raised.length - kept.length };
}

export class NumberFormat {
  #locale;
  #options;
  /** @type {[number, string[]] | undefined} */
  #compact;

  /** @param {unknown} [locales] @param {Record<string, any>} [given] */
  constructor(locales, given = {}) {
    const locale = (this.#locale = toLocale(locales));
    const { style = 'decimal', notation = 'standard', currency, roundingMode = 'halfExpand' } = given;
    if (notation === 'compact')
      this.#compact = COMPACT[locale.name.slice(0, 2) + (given.compactDisplay === 'long' ? ' long' : '')];
    if (
      style === 'unit' ||
      roundingMode !== 'halfExpand' ||
      given.currencyDisplay === 'name' ||
      (notation !== 'standard' && !this.#compact)
    ) {
      throw unavailable(
        `Intl.NumberFormat(${JSON.stringify(given)})`,
        'It has decimals, percentages, currencies and compact notation.',
      );
    }
    if (style === 'currency' && !currency) throw new TypeError('Currency code is required with currency style.');
    const cents = style === 'currency' && !this.#compact && !WHOLE_CURRENCIES.includes(currency.toUpperCase()) ? 2 : 0;
    const least = Number(given.minimumFractionDigits ?? Math.min(cents, given.maximumFractionDigits ?? cents));
    const most = Number(
      given.maximumFractionDigits ?? Math.max(least, style === 'decimal' && !this.#compact ? 3 : cents),
    );
    if (!(least >= 0 && least <= most && most <= 100))
      throw new RangeError('maximumFractionDigits value is out of range.');
    /** @type {Record<string, any>} */
    const options = { ...given, style, notation, minimumFractionDigits: least, maximumFractionDigits: most };
    options.rough = this.#compact && (given.minimumFractionDigits ?? given.maximumFractionDigits) === undefined;
    this.#options = options;
  }

  /** @param {Decimal} decimal */
  #rounded(decimal) {
    const { maximumFractionDigits, minimumSignificantDigits, maximumSignificantDigits, rough } = this.#options;
    if (maximumSignificantDigits ?? minimumSignificantDigits) return round(decimal, maximumSignificantDigits ?? 21);
    return round(decimal, rough ? Math.max(2, decimal.point) : decimal.point + maximumFractionDigits);
  }

  /** @param {number | bigint} size @returns {[type: string, value: string][]} */
  #magnitude(size) {
    if (typeof size === 'number' && !Number.isFinite(size)) return [size ? ['infinity', '∞'] : ['nan', 'NaN']];
    const [options, [group, mark]] = [this.#options, this.#locale.separators];
    const exact = toDecimal(size);
    if (size && options.style === 'percent') exact.point += 2;
    const [width, names] = this.#compact ?? [1, ['']];
    const scaled = (/** @type {number} */ step) => this.#rounded({ ...exact, point: exact.point - step * width });
    let step = 0;
    while (step < names.length - 1 && scaled(step).point > width) step++;
    const { digits, point } = scaled(step);
    const whole = digits
      .slice(0, Math.max(0, point))
      .padEnd(point, '0')
      .padStart(options.minimumIntegerDigits ?? 1, '0');
    const significant = options.minimumSignificantDigits ?? (options.maximumSignificantDigits && 1);
    const fraction = ('0'.repeat(Math.max(0, -point)) + digits.slice(Math.max(0, point)))
      .replace(/0+$/, '')
      .padEnd(significant ? significant - point : options.minimumFractionDigits, '0');
    const groups =
      options.useGrouping === false || (this.#compact && whole.length < 5) ? [whole] : whole.split(/(?=(?:\d{3})+$)/);
    /** @type {[string, string][]} */
    const parts = groups.flatMap((each) => [
      ['group', group],
      ['integer', each],
    ]);
    if (fraction) parts.push(['decimal', mark], ['fraction', fraction]);
    if (step > 0) parts.push(['compact', names[step]]);
    return parts.slice(1);
  }

  /** @param {unknown} given */
  formatToParts(given) {
    const value = typeof given === 'bigint' ? given : Number(given);
    const [{ name, separators }, { style, currency, currencyDisplay, signDisplay }] = [this.#locale, this.#options];
    const negative = value < 0 || Object.is(value, -0);
    const parts = this.#magnitude(negative ? -value : value);
    const zero = parts.every(([, text]) => !/[1-9∞]/.test(text));
    // Where a comma marks the fraction, units follow the number after a space.
    const trailing = separators[1] === ',';
    if (style === 'percent') parts.push(...(trailing ? [SPACE] : []), ['percentSign', '%']);
    if (style === 'currency') {
      const code = currency.toUpperCase();
      let symbol = currencyDisplay === 'code' ? code : (SYMBOLS[`${name} ${code}`] ?? SYMBOLS[code] ?? code);
      if (currencyDisplay === 'narrowSymbol' && symbol !== code) symbol = symbol.replace(/^[A-Z]+/, '');
      if (trailing) parts.push(SPACE, ['currency', symbol]);
      else parts.unshift(['currency', symbol], ...(/\p{L}$/u.test(symbol) ? [SPACE] : []));
    }
    const hidden = signDisplay === 'never' || (zero && ['exceptZero', 'negative'].includes(signDisplay));
    if (!hidden && negative) parts.unshift(['minusSign', name === 'sv-SE' ? '−' : '-']);
    else if (!hidden && ['always', 'exceptZero'].includes(signDisplay)) parts.unshift(['plusSign', '+']);
    return parts.map(([type, value]) => ({ type, value }));
  }

  get format() {
    return (/** @type {unknown} */ value) =>
      this.formatToParts(value)
        .map((part) => part.value)
        .join('');
  }

  resolvedOptions() {
    const { rough: _, ...options } = this.#options;
    return { locale: this.#locale.tag, numberingSystem: 'latn', ...options };
  }
}
