// What wasm-rquickjs's `util.inspect` expects of native code.

import { proxy_parts } from 'guildhall:engine';

export { promise_state as get_promise_details } from 'guildhall:engine';

/** @param {unknown} value @param {boolean} withHandler */
export function get_proxy_details(value, withHandler) {
  let parts;
  try {
    parts = proxy_parts(value);
  } catch {
    parts = [null, null];
  }
  return withHandler ? parts : parts?.[0];
}
