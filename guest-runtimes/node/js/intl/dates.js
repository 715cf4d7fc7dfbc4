// `Intl.DateTimeFormat`.

import { toLocale } from './locales.js';
import { secondsAhead, toZone, zoneName } from './zones.js';

/** @typedef {Record<string, any>} Options @typedef {ReturnType<typeof toLocale>} Locale */

const DATE = ['weekday', 'year', 'month', 'day'];
const TIME = ['hour', 'minute', 'second', 'fractionalSecondDigits'];

/** @type {Record<string, string>} */
const TYPES = {
  ...{ y: 'year', Y: 'year', M: 'month', N: 'month', d: 'day', D: 'day', E: 'weekday', a: 'dayPeriod' },
  ...{ h: 'hour', H: 'hour', m: 'minute', s: 'second', S: 'fractionalSecond', z: 'timeZoneName' },
};

/**
 * Adds the fields that are shown when a script asks for none.
 * @param {Options | undefined} options @param {'date' | 'time' | 'any'} required @param {'date' | 'time' | 'any'} shown
 */
export function withDefaults(options, required, shown) {
  const fields = { date: DATE, time: TIME, any: [...DATE, ...TIME] };
  if ([...fields[required], 'dateStyle', 'timeStyle'].some((name) => options?.[name] !== undefined))
    return { ...options };
  const added = fields[shown].filter((name) => name !== 'weekday' && name !== 'fractionalSecondDigits');
  return { ...options, ...Object.fromEntries(added.map((name) => [name, 'numeric'])) };
}

/** Spells out `dateStyle` and `timeStyle`. @param {Options} options @returns {Options} */
function expand(options) {
  const { dateStyle, timeStyle } = options;
  const month = dateStyle === 'short' ? 'numeric' : dateStyle === 'medium' ? 'short' : 'long';
  const timeZoneName = timeStyle === 'full' ? 'long' : timeStyle === 'long' ? 'short' : undefined;
  return {
    ...options,
    ...(dateStyle && { year: 'numeric', month, day: 'numeric', weekday: dateStyle === 'full' ? 'long' : undefined }),
    ...(timeStyle && {
      hour: 'numeric',
      minute: '2-digit',
      second: timeStyle === 'short' ? undefined : '2-digit',
      timeZoneName,
    }),
  };
}

/** @param {Options} options */
const namesMonth = ({ month }) => ['long', 'short', 'narrow'].includes(month);

/** @param {Locale} locale @param {Options} options */
function datePattern(locale, options) {
  const styled = locale.styles?.[['short', 'medium'].indexOf(options.dateStyle)];
  if (styled) return styled;
  const text = namesMonth(options);
  const fields = (options.year ? 'y' : '') + (options.month ? 'M' : '') + (options.day ? 'd' : '');
  let pattern = locale.partial?.[(text ? 'text ' : '') + fields];
  if (pattern === undefined) {
    // Each field that is kept brings what follows it, but for the last.
    const pieces = (text ? locale.text : locale.numeric).split(/(?=\{)/);
    pattern = pieces.filter((piece) => fields.includes(piece[1].replace('N', 'M').replace('D', 'd'))).join('');
    if (fields.length < 3) pattern = pattern.replace(/[^}]+$/, '');
    if (fields.length === 1) pattern = `{${fields}}`;
  }
  if (fields === 'M' && options.month === 'long' && locale.alone) pattern = '{M}';
  if (!options.weekday) return pattern;
  if (!pattern) return '{E}';
  const long = options.weekday === 'long';
  if (locale.name === 'ja-JP' && long) return `${pattern}{E}`;
  if (locale.name === 'en-GB' && text && !options.year) return `{E} ${pattern}`;
  return locale.weekday[Number(text)].replace('{}', pattern);
}

/** @param {Locale} locale @param {Options} options */
function timePattern(locale, options) {
  const { hour, minute, second, hourCycle, timeZoneName } = options;
  const twelve = ['h11', 'h12'].includes(hourCycle);
  // ICU pads an hour of 24, but for some locales' shortest times.
  const bare =
    locale.name === 'ja-JP' || (!locale.twelve && !options.timeStyle && (second ? timeZoneName : minute === '2-digit'));
  const padded = hour === '2-digit' || (!twelve && !bare && (minute || locale.name !== 'zh-CN'));
  let pattern = [hour && (padded ? '{H}' : '{h}'), minute && '{m}', second && '{s}'].filter(Boolean).join(':');
  if (options.fractionalSecondDigits) pattern += `${pattern && locale.separators[1]}{S}`;
  if (hour && !minute && (locale.clock || !twelve)) pattern += locale.hour ?? '';
  if (hour && twelve) pattern = (locale.clock ?? '{} {a}').replace('{}', pattern);
  if (!timeZoneName) return pattern;
  return (locale.name === 'zh-CN' ? `{z} ${pattern}` : `${pattern} {z}`).trim();
}

export class DateTimeFormat {
  #locale;
  #options;
  #pattern;

  /** @param {unknown} [locales] @param {Options} [given] */
  constructor(locales, given) {
    const locale = (this.#locale = toLocale(locales));
    const options = (this.#options = expand(withDefaults(given, 'any', 'date')));
    options.timeZone = toZone(options.timeZone);
    // Node 20 shows midnight as 24 when a locale of twelve hours is told `hour12: false`.
    const [half, whole] = locale.twelve ? ['h12', 'h24'] : ['h11', 'h23'];
    if (options.hour12 !== undefined) options.hourCycle = options.hour12 ? half : whole;
    options.hourCycle ??= locale.twelve ? 'h12' : 'h23';
    const [date, time] = [datePattern(locale, options), timePattern(locale, options)];
    const glue = locale.glue[options.month === 'long' ? 2 : Number(namesMonth(options))];
    this.#pattern = [date, time].filter(Boolean).join(date === '{E}' && locale.name.startsWith('en') ? ' ' : glue);
  }

  /** @param {string} letter @param {number} time @param {Date} local with the zone's fields as its UTC ones */
  #field(letter, time, local) {
    const [locale, options] = [this.#locale, this.#options];
    const two = (/** @type {number} */ number) => `${number}`.padStart(2, '0');
    /** @param {[string, string]} lists @param {string} style @param {number} index */
    const named = (lists, style, index) => {
      const name = lists[Number(style === 'long')].split(' ')[index];
      return style === 'narrow' && /^\D/.test(name) ? name.replace(/^周/, '')[0].toUpperCase() : name;
    };
    const [year, month, day, hour] = [
      local.getUTCFullYear(),
      local.getUTCMonth(),
      local.getUTCDate(),
      local.getUTCHours(),
    ];
    const cycles = { h11: hour % 12, h12: hour % 12 || 12, h23: hour, h24: hour || 24 };
    const shownHour = cycles[/** @type {keyof typeof cycles} */ (options.hourCycle)];
    switch (letter) {
      case 'y':
      case 'Y':
        return letter === 'Y' || options.year === '2-digit' ? two(year % 100) : year;
      case 'M':
      case 'N':
        if (this.#pattern === '{M}' && options.month === 'long' && locale.alone) return locale.alone.split(' ')[month];
        if (letter === 'M' && namesMonth(options)) return named(locale.months, options.month, month);
        return letter === 'N' || (options.month === '2-digit' && !this.#pattern.includes('年{M}'))
          ? two(month + 1)
          : month + 1;
      case 'd':
      case 'D':
        return letter === 'D' || options.day === '2-digit' ? two(day) : day;
      case 'E':
        // German's short names lose their dot when they stand alone.
        return named(locale.days, options.weekday, local.getUTCDay()).replace(
          /\.$/,
          this.#pattern === '{E}' ? '' : '.',
        );
      case 'a':
        return locale.periods[Number(hour >= 12)];
      case 'h':
        return shownHour;
      case 'H':
        return two(shownHour);
      case 'm':
        return options.hour || options.second ? two(local.getUTCMinutes()) : local.getUTCMinutes();
      case 's':
        return options.minute ? two(local.getUTCSeconds()) : local.getUTCSeconds();
      case 'S':
        return `${local.getUTCMilliseconds()}`.padStart(3, '0').slice(0, options.fractionalSecondDigits);
      default:
        if (options.timeZone === 'UTC' && options.timeZoneName === 'long') return locale.utc;
        return zoneName(options.timeZone, time, options.timeZoneName, locale.twelve ?? false);
    }
  }

  /** @param {Date | number} date */
  formatToParts(date = Date.now()) {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError('Invalid time value');
    const local = new Date(time + 1000 * secondsAhead(this.#options.timeZone, time));
    return (this.#pattern.match(/\{.\}|[^{]+/g) ?? []).map((piece) =>
      piece[0] === '{'
        ? { type: TYPES[piece[1]], value: `${this.#field(piece[1], time, local)}` }
        : { type: 'literal', value: piece },
    );
  }

  get format() {
    return (/** @type {Date | number | undefined} */ date) =>
      this.formatToParts(date)
        .map((part) => part.value)
        .join('');
  }

  resolvedOptions() {
    const { hourCycle, timeZone, ...fields } = this.#options;
    const clock = fields.hour && { hourCycle, hour12: hourCycle < 'h2' };
    return { locale: this.#locale.tag, calendar: 'gregory', numberingSystem: 'latn', timeZone, ...clock, ...fields };
  }
}
