// What wasm-rquickjs's `perf_hooks` expects of native code.

import { uptime } from '../loop.js';

export const monotonic_now = uptime;

/** @type {number | undefined} */
let origin;

/** The clocks stand at zero while the snapshot is made, and that must not be remembered. */
export const time_origin = () => (origin ||= Date.now() - uptime());
