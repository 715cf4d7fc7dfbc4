// Time zones, and their names in English.

import { zone_at } from 'guildhall:locale';
import process from '../process.js';

/** @type {Record<string, string>} Long names, by abbreviation and hours ahead of UTC. */
const NAMES = {
  'UTC 0': 'Coordinated Universal Time',
  'GMT 0': 'Greenwich Mean Time',
  'BST 1': 'British Summer Time',
  'CET 1': 'Central European Standard Time',
  'CEST 2': 'Central European Summer Time',
  'IST 5.5': 'India Standard Time',
  'CST 8': 'China Standard Time',
  'HKT 8': 'Hong Kong Standard Time',
  'JST 9': 'Japan Standard Time',
  'KST 9': 'Korean Standard Time',
};
['Eastern', 'Central', 'Mountain', 'Pacific'].forEach((region, index) => {
  NAMES[`${region[0]}ST ${-5 - index}`] = `${region} Standard Time`;
  NAMES[`${region[0]}DT ${-4 - index}`] = `${region} Daylight Time`;
});

/** The proper name of a zone, by default the process's. @param {string} [name] */
export function toZone(name) {
  const found = zone_at(`${name ?? process.env.TZ?.replace(/^:/, '')}`, 0)?.[0];
  if (name !== undefined && !found) throw new RangeError(`Invalid time zone specified: ${name}`);
  return found?.replace(/^(Etc\/)?(UTC|GMT)$/, 'UTC') ?? 'UTC';
}

/** @param {string} zone @param {number} time */
export const secondsAhead = (zone, time) => zone_at(zone, time)?.[1] ?? 0;

/** A zone without a known name goes by its offset. @param {string} zone @param {number} time @param {string} style */
export function zoneName(zone, time, style, american = true) {
  const [, seconds, abbreviation] = zone_at(zone, time) ?? ['UTC', 0, 'UTC'];
  const known = NAMES[`${abbreviation} ${seconds / 3600}`];
  if (style === 'long' && known) return known;
  if (style === 'short' && known && (seconds === 0 || (american && seconds < 0))) return abbreviation;
  const [hours, minutes] = new Date(Math.abs(seconds) * 1000).toISOString().slice(11, 16).split(':');
  const offset = style.startsWith('long')
    ? `${hours}:${minutes}`
    : Number(hours) + (minutes === '00' ? '' : `:${minutes}`);
  return `GMT${seconds < 0 ? '-' : '+'}${offset}`;
}
