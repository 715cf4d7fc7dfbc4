// Every built-in module, by name.

import assert from 'node:assert';
import buffer from 'node:buffer';
import console from 'node:console';
import * as crypto from 'node:crypto';
import diagnostics_channel from 'node:diagnostics_channel';
import events from 'node:events';
import path from 'node:path';
import perf_hooks from 'node:perf_hooks';
import punycode from 'node:punycode';
import querystring from 'node:querystring';
import stream from 'node:stream';
import consumers from 'node:stream/consumers';
import streamPromises from 'node:stream/promises';
import * as webStreams from 'node:stream/web';
import * as string_decoder from 'node:string_decoder';
import url from 'node:url';
import util from 'node:util';
import zlib from 'node:zlib';
import { absent } from '../absent.js';
import { compression } from '../additions.js';
import child_process from '../child/index.js';
import { coded } from '../errors.js';
import fs from '../fs/index.js';
import { http, https } from '../http/index.js';
import os from '../os.js';
import process from '../process.js';
import { readline, readlinePromises } from '../readline.js';
import { tty } from '../stdio.js';
import test from '../test/index.js';
import * as timers from '../timers.js';
import vm from '../vm.js';

/** @type {Record<string, any>} */
const modules = {
  ...absent,
  ...{ assert, buffer, child_process, console, diagnostics_channel, events, fs, http, https, os, path },
  ...{ perf_hooks, process, punycode, querystring, readline, stream, test, tty, url, util, vm, zlib },
  'assert/strict': assert.strict,
  constants: { ...os.constants.errno, ...os.constants.signals, ...fs.constants },
  crypto: { ...crypto },
  'fs/promises': fs.promises,
  module: undefined,
  'path/posix': path.posix,
  'path/win32': path.win32,
  'readline/promises': readlinePromises,
  'stream/consumers': consumers,
  'stream/promises': streamPromises,
  'stream/web': { ...webStreams, ...compression },
  string_decoder: { StringDecoder: string_decoder.StringDecoder },
  timers: { ...timers },
  'timers/promises': timers.promises,
  'util/types': util.types,
};

/** Without `node:`, these name packages. */
const PREFIXED = ['sqlite', 'test'];

export const builtinNames = Object.keys(modules)
  .filter((name) => !PREFIXED.includes(name))
  .sort();

/** @param {string} name */
export const isBuiltin = (name) => !PREFIXED.includes(name) && Object.hasOwn(modules, name.replace(/^node:/, ''));

/** @param {string} name */
export function builtin(name) {
  if (!isBuiltin(name)) throw coded('ERR_UNKNOWN_BUILTIN_MODULE', `No such built-in module: ${name}`);
  return modules[name.replace(/^node:/, '')];
}

/** For a module that imports this one. @param {string} name @param {unknown} value */
export function register(name, value) {
  modules[name] = value;
}

process.getBuiltinModule = (/** @type {string} */ name) => (isBuiltin(name) ? builtin(name) : undefined);
