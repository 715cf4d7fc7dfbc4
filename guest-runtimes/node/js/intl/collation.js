// `Intl.Collator`, by ICU's tables for every locale.

import { collate, collator } from 'guildhall:locale';
import { firstTag } from './locales.js';

/** @type {Map<string, number | undefined>} */
const made = new Map();

export class Collator {
  #options;

  /** @param {unknown} [locales] @param {Record<string, any>} [options] */
  constructor(
    locales,
    { sensitivity = 'variant', ignorePunctuation = false, numeric = false, caseFirst, collation } = {},
  ) {
    const locale = firstTag(locales);
    const keywords = [collation && `-co-${collation}`, caseFirst && `-kf-${caseFirst}`, numeric && '-kn']
      .filter(Boolean)
      .join('');
    const tag = locale + (keywords && !locale.includes('-u-') ? '-u' : '') + keywords;
    const key = `${tag} ${sensitivity} ${ignorePunctuation}`;
    if (!made.has(key)) made.set(key, collator(tag, sensitivity, Boolean(ignorePunctuation)));
    const number = made.get(key);
    if (number === undefined) throw new RangeError('Incorrect locale information provided');
    this.#options = { locale, usage: 'sort', sensitivity, ignorePunctuation, numeric, caseFirst: caseFirst ?? 'false' };
    /** @param {unknown} left @param {unknown} right */
    this.compare = (left, right) => collate(number, `${left}`.toWellFormed(), `${right}`.toWellFormed());
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}
