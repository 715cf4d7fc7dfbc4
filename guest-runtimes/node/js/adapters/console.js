// What wasm-rquickjs's console expects of native code. It prints here only if it has no stream.

import { now } from 'guildhall:system';
import { writeAll } from '../io.js';

/** @param {number} handle */
const printer = (handle) => (/** @type {string} */ line) => writeAll(handle, Buffer.from(`${line}\n`));

export const println = printer(1);
export const error = printer(2);
export const is_logging_enabled = () => false;
export { println as debug, println as info, error as warn, error as trace, now as timestamp };
