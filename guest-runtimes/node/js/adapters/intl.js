// What wasm-rquickjs's `Intl` expects of native code. Its dates, numbers and collation are not used.

import { segments } from 'guildhall:locale';

/** @param {string} text @param {string} granularity */
export function intl_segment(text, granularity) {
  let index = 0;
  const found = segments(text.toWellFormed(), granularity).map((segment) => {
    index += segment.length;
    return [index - segment.length, segment, /[\p{L}\p{N}]/u.test(segment)];
  });
  return JSON.stringify(found);
}

export const intl_collator_compare = undefined;
export const intl_dtf_resolve_fields = undefined;
export const intl_validate_timezone = undefined;
