// The locales that dates and numbers can be written in. Any other fails, rather than look English.

import { unavailable } from '../errors.js';

/**
 * In a pattern, a letter in braces is a field: y, M, d and E (the weekday), or a, h, m, s and z.
 * A capital D or N is the day or month, always with two digits.
 *
 * @typedef {object} Locale
 * @property {string} numeric the pattern for year, month and day as numbers
 * @property {string} text and with the month's name
 * @property {Record<string, string>} [partial] for some of those fields, where leaving one out is not enough
 * @property {[string, string]} weekday how it joins a numeric and a textual date, `{}`
 * @property {[string, string, string]} glue between the time and a numeric, short and long date
 * @property {[string, string]} months short and long, separated by spaces
 * @property {string} [alone] the long ones where they stand alone, if those differ
 * @property {[string, string]} days likewise, from Sunday
 * @property {[string, string]} periods
 * @property {string} [clock] the pattern that puts the period around the time, `{}`
 * @property {string} [hour] what follows an hour that stands alone
 * @property {boolean} [twelve] whether the clock has twelve hours
 * @property {[string, string]} [styles] the short and medium `dateStyle`, if not the usual
 * @property {string} utc
 * @property {[string, string]} separators of groups, and of the fraction
 */

/** @type {Locale} */
const AMERICAN = {
  numeric: '{M}/{d}/{y}',
  text: '{M} {d}, {y}',
  partial: { 'text yM': '{M} {y}' },
  weekday: ['{E}, {}', '{E}, {}'],
  glue: [', ', ', ', ' at '],
  months: [
    'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec',
    'January February March April May June July August September October November December',
  ],
  days: ['Sun Mon Tue Wed Thu Fri Sat', 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'],
  periods: ['AM', 'PM'],
  twelve: true,
  styles: ['{M}/{d}/{Y}', '{M} {d}, {y}'],
  utc: 'Coordinated Universal Time',
  separators: [',', '.'],
};

const NUMBERED = '1 2 3 4 5 6 7 8 9 10 11 12';

/** @type {Locale} */
const CHINESE = {
  numeric: '{y}/{M}/{d}',
  text: '{y}年{M}月{d}日',
  partial: {
    y: '{y}年',
    M: '{M}月',
    d: '{d}日',
    yM: '{y}年{M}月',
    'text yM': '{y}年{M}月',
    'text Md': '{M}月{d}日',
    'text M': '{M}月',
  },
  weekday: ['{}{E}', '{}{E}'],
  glue: [' ', ' ', ' '],
  months: [NUMBERED, NUMBERED],
  days: ['周日 周一 周二 周三 周四 周五 周六', '星期日 星期一 星期二 星期三 星期四 星期五 星期六'],
  periods: ['上午', '下午'],
  clock: '{a}{}',
  hour: '时',
  utc: '协调世界时',
  separators: [',', '.'],
};

/** @type {Record<string, Locale>} */
const LOCALES = {
  'en-US': AMERICAN,
  'en-CA': { ...AMERICAN, numeric: '{y}-{N}-{D}', periods: ['a.m.', 'p.m.'], styles: undefined },
  'en-GB': {
    ...AMERICAN,
    ...{ numeric: '{D}/{N}/{y}', text: '{d} {M} {y}', periods: ['am', 'pm'], twelve: false, styles: undefined },
    months: [AMERICAN.months[0].replace('Sep', 'Sept'), AMERICAN.months[1]],
  },
  'zh-CN': { ...CHINESE, alone: '一月 二月 三月 四月 五月 六月 七月 八月 九月 十月 十一月 十二月' },
  'ja-JP': {
    ...CHINESE,
    partial: { ...CHINESE.partial, yM: '{y}/{M}' },
    weekday: ['{}({E})', '{}({E})'],
    days: ['日 月 火 水 木 金 土', '日曜日 月曜日 火曜日 水曜日 木曜日 金曜日 土曜日'],
    periods: ['午前', '午後'],
    hour: '時',
    styles: ['{y}/{N}/{D}', '{y}/{N}/{D}'],
    utc: '協定世界時',
  },
  // Scripts choose this one for its ISO dates.
  'sv-SE': {
    numeric: '{y}-{N}-{D}',
    text: '{d} {M} {y}',
    partial: { Md: '{d}/{M}' },
    weekday: ['{E}, {}', '{E} {}'],
    glue: [' ', ' ', ' kl. '],
    months: [
      'jan. feb. mars apr. maj juni juli aug. sep. okt. nov. dec.',
      'januari februari mars april maj juni juli augusti september oktober november december',
    ],
    days: ['sön mån tis ons tors fre lör', 'söndag måndag tisdag onsdag torsdag fredag lördag'],
    periods: ['fm', 'em'],
    utc: 'koordinerad universell tid',
    separators: ['\u00a0', ','],
  },
  'de-DE': {
    numeric: '{d}.{M}.{y}',
    text: '{d}. {M} {y}',
    partial: { Md: '{d}.{M}.', yM: '{M}/{y}' },
    weekday: ['{E}, {}', '{E}, {}'],
    glue: [', ', ', ', ' um '],
    months: [
      'Jan. Feb. März Apr. Mai Juni Juli Aug. Sept. Okt. Nov. Dez.',
      'Januar Februar März April Mai Juni Juli August September Oktober November Dezember',
    ],
    days: ['So. Mo. Di. Mi. Do. Fr. Sa.', 'Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag'],
    periods: ['AM', 'PM'],
    hour: ' Uhr',
    styles: ['{D}.{N}.{Y}', '{D}.{N}.{y}'],
    utc: 'Koordinierte Weltzeit',
    separators: ['.', ','],
  },
};

/** The first tag that a script has asked for. @param {unknown} locales */
export function firstTag(locales) {
  const tag = `${[locales].flat()[0] ?? 'en-US'}`;
  if (!/^[a-z]{2,8}(-[a-z\d]{1,8})*$/i.test(tag)) throw new RangeError('Incorrect locale information provided');
  return tag === 'default' ? 'en-US' : tag;
}

/** @param {string} tag */
function nameOf(tag) {
  const wanted = tag.toLowerCase().replace('-hans', '');
  return Object.keys(LOCALES).find((name) => name.toLowerCase() === wanted || name.startsWith(`${wanted}-`));
}

/** @param {unknown} locales */
export const supportedLocalesOf = (locales) => [locales ?? []].flat().map(String).filter(nameOf);

/** @param {unknown} locales @returns {Locale & { name: string, tag: string }} */
export function toLocale(locales) {
  const tag = supportedLocalesOf(locales)[0] ?? firstTag(locales);
  const name = nameOf(tag);
  if (!name)
    throw unavailable(`The locale ${tag}`, `Dates and numbers can be written in ${Object.keys(LOCALES).join(', ')}.`);
  return { ...LOCALES[name], name, tag };
}
