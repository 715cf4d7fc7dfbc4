// The global scope that Node gives a script.

import { atob_raw, btoa_raw } from 'guildhall:base64_native';
import { random } from 'guildhall:system';
import buffer from 'node:buffer';
import console from 'node:console';
import { webcrypto } from 'node:crypto';
import { performance } from 'node:perf_hooks';
import * as webStreams from 'node:stream/web';
import { URL, URLSearchParams } from 'node:url';
import { AbortController, AbortSignal, DOMException } from 'skeleton:abort_controller';
import { TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream } from 'skeleton:encoding';
import { CustomEvent, Event, EventTarget } from 'skeleton:events';
import { FormData } from 'skeleton:http_form_data';
import structuredClone from 'skeleton:structured_clone';
import { compression } from './additions.js';
import { loadEnvFile } from './environment.js';
import { chdir } from './fs/names.js';
import { Request, Response } from './http/body.js';
import { fetch } from './http/fetch.js';
import { Headers } from './http/headers.js';
import { Intl } from './intl/index.js';
import { Atomics } from './language/atomics.js';
import './language/json.js';
import './language/regexp.js';
import process from './process.js';
import { stderr, stdin, stdout } from './stdio.js';
import * as timers from './timers.js';
import { WebAssembly } from './webassembly/index.js';

/** @param {(text: string) => string | undefined} convert */
const strictly = (convert) => (/** @type {unknown} */ text) => {
  const result = convert(`${text}`.toWellFormed());
  if (result == null) throw new DOMException('Invalid character', 'InvalidCharacterError');
  return result;
};

const base64 = { atob: strictly(atob_raw), btoa: strictly(btoa_raw) };
const { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate } = timers;
const { Blob, Buffer, File } = buffer;

const visible = {
  global: globalThis,
  ...{ setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate },
  ...{ ...base64, crypto: webcrypto, fetch, performance, structuredClone },
};

const hidden = {
  ...{ console, process, Atomics, Buffer, Intl, URL, URLSearchParams },
  ...{ AbortController, AbortSignal, CustomEvent, DOMException, Event, EventTarget },
  ...{ Blob, File, FormData, Headers, Request, Response },
  ...{ ...webStreams, ...compression, TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream },
  WebAssembly,
};

Object.assign(globalThis, visible);
for (const [name, value] of Object.entries(hidden)) {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}

Object.assign(buffer, base64);
Object.assign(process, { stdin, stdout, stderr, chdir, loadEnvFile, openStdin: () => stdin.resume() });
Math.random = random;

// Without this, wasm-rquickjs's `assert` does not quote the expression that failed.
Object.defineProperty(globalThis, '__wasm_rquickjs_current_module', { value: {} });
for (const name of Object.keys(globalThis).filter((name) => name.startsWith('__wasm_rquickjs'))) {
  Object.defineProperty(globalThis, name, { enumerable: false });
}
