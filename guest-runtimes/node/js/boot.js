// Loads the built-in modules, at build time. What they leave in memory is the snapshot.
//
// Files under `skeleton/` are wasm-rquickjs's. Ours import them as `skeleton:NAME`, or by Node's name.

import { set_hook } from 'guildhall:engine';

const { sources } = import.meta;
const PREFIX = 'node:internal/';

/** @type {Record<string, string>} The files for names that are not simply theirs. */
const FILES = {
  crypto: 'skeleton/web-crypto.js',
  fs: 'fs/index.js',
  process: 'process.js',
  'stream/consumers': 'skeleton/stream_consumers.js',
  'stream/promises': 'skeleton/stream_promises.js',
  'stream/web': 'skeleton/webstreams.js',

  http_blob: 'skeleton/fetch-blob-4.0.0.js',
  http_form_data: 'skeleton/formdata-polyfill-4.0.10.js',
  streams: 'skeleton/web-streams-polyfill-4.1.0.js',

  console_native: 'adapters/console.js',
  'internal/binding/util_native': 'adapters/inspect.js',
  intl_native: 'adapters/intl.js',
  perf_hooks_native: 'adapters/performance.js',
};

/** @param {string} name @param {string} importer */
function resolve(name, importer) {
  if (name.startsWith('guildhall:')) return name;
  if (name.startsWith('.')) {
    const parts = importer.split('/').slice(0, -1);
    for (const part of name.split('/')) {
      if (part === '..') parts.pop();
      else if (part !== '.') parts.push(part);
    }
    return parts.join('/');
  }
  const bare = name.replace(/^(node:|skeleton:|__wasm_rquickjs_builtin\/)/, '');
  if (bare in FILES) return PREFIX + FILES[bare];
  return bare.endsWith('_native') ? `guildhall:${bare}` : `${PREFIX}skeleton/${bare}.js`;
}

/** @param {string} name */
function load(name) {
  const source = sources[name.slice(PREFIX.length)];
  if (source === undefined) throw new Error(`there is no ${name}`);
  return source;
}

set_hook('resolve', resolve);
set_hook('load', load);
set_hook('describe', () => {});

const { restore } = await import('./language/intrinsics.js');
await import('./globals.js');
const { prepare } = await import('./main.js');
restore();
await prepare();
for (const name of Object.keys(sources)) delete sources[name];
