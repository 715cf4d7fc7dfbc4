// The `process` object. Streams import it, so globals.js adds the standard ones.

import { set_umask } from 'guildhall:files';
import { set_zone } from 'guildhall:locale';
import * as system from 'guildhall:system';
import { EventEmitter } from 'node:events';
import { ERR_INVALID_ARG_TYPE, ERR_INVALID_ARG_VALUE, coded, lacking, systemError } from './errors.js';
import { tick, uptime } from './loop.js';

/** The release whose behaviour this runtime follows. */
const VERSION = '20.20.2';

/** @type {Record<string, number>} */
export const SIGNALS = Object.fromEntries(
  'HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP'
    .split(' ')
    .map((name, index) => [`SIG${name}`, index + 1]),
);

/** @param {string | number} signal */
export function signalName(signal) {
  const name = Object.keys(SIGNALS).find((name) => name === signal || SIGNALS[name] === signal);
  if (!name) throw coded('ERR_UNKNOWN_SIGNAL', `Unknown signal: ${signal}`, TypeError);
  return name;
}

/** @type {Map<number, (signal: string | number) => void>} How to signal each running child. */
export const children = new Map();

export const place = { cwd: '/' };

export function getUmask() {
  const mask = set_umask(0o777);
  set_umask(mask);
  return mask;
}

/** @type {Record<string, string>} */
const variables = {};

/** @param {string} name @param {unknown} value */
function setVariable(name, value) {
  variables[name] = `${value}`;
  if (name === 'TZ') set_zone(variables.TZ.replace(/^:/, ''));
  return true;
}

/** @param {Function} callback @param {unknown[]} args */
export function nextTick(callback, ...args) {
  if (typeof callback !== 'function') throw new ERR_INVALID_ARG_TYPE('callback', 'Function', callback);
  tick(() => callback(...args));
}

/** @param {[number, number]} [since] */
function hrtime(since = [0, 0]) {
  const nanoseconds = Math.round(system.now() * 1e6) - since[0] * 1e9 - since[1];
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(system.now() * 1e6));

function memoryUsage() {
  const size = system.memory();
  return { rss: size, heapTotal: size, heapUsed: size, external: 0, arrayBuffers: 0 };
}
memoryUsage.rss = system.memory;

/** @param {any} warning @param {any} [type] @param {string} [code] */
function emitWarning(warning, type, code) {
  const options = typeof type === 'object' ? type : { type, code };
  if (typeof warning === 'string') {
    const name = typeof options?.type === 'string' ? options.type : 'Warning';
    warning = Object.assign(new Error(warning), { name }, typeof options?.code === 'string' && { code: options.code });
  }
  if (warning.name !== 'DeprecationWarning' || !process.noDeprecation) tick(() => process.emit('warning', warning));
}

/** @param {number} pid @param {string | number} signal */
function kill(pid, signal = 'SIGTERM') {
  const child = children.get(Math.abs(pid));
  if (!child && Number(pid) !== process.pid) throw systemError('ESRCH', 'kill');
  if (signal === 0) return true;
  const name = signalName(signal);
  if (child) child(name);
  else if (name !== 'SIGKILL' && process.listenerCount(name) > 0) tick(() => process.emit(name, name, SIGNALS[name]));
  else system.exit(128 + SIGNALS[name]);
  return true;
}

/** @type {unknown} */
let exitCode;

/** @type {any} Scripts, and the rest of this runtime, add to it. */
const process = Object.assign(new EventEmitter(), {
  title: 'node',
  version: `v${VERSION}`,
  versions: { node: VERSION },
  release: { name: 'node' },
  arch: 'x64',
  platform: 'linux',
  config: { variables: {} },
  features: {},
  argv0: 'node',
  argv: [],
  execArgv: [],
  execPath: '/usr/bin/node',
  pid: 0,
  ppid: 1,
  env: new Proxy(variables, {
    set: (_, name, value) => setVariable(String(name), value),
    defineProperty: (_, name, { value }) => setVariable(String(name), value),
  }),
  _exiting: false,
  cwd: () => place.cwd,
  /** @param {number | string} [mask] */
  umask(mask) {
    if (mask === undefined) return getUmask();
    const bits = typeof mask === 'string' && /^[0-7]+$/.test(mask) ? parseInt(mask, 8) : mask;
    if (typeof bits !== 'number' || bits >>> 0 !== bits)
      throw new ERR_INVALID_ARG_VALUE('mask', mask, 'must be a 32-bit unsigned integer or an octal string');
    return set_umask(bits & 0o777);
  },
  /** @param {unknown} [code] */
  exit(code) {
    if (code !== undefined) process.exitCode = code;
    if (!process._exiting) {
      process._exiting = true;
      process.emit('exit', Number(exitCode ?? 0));
    }
    process.reallyExit(Number(exitCode ?? 0));
  },
  reallyExit: (/** @type {number} */ code) => system.exit(code | 0),
  abort: () => system.exit(128 + SIGNALS.SIGABRT),
  uptime: () => uptime() / 1000,
  cpuUsage: (since = { user: 0 }) => ({ user: Math.round(uptime() * 1000) - since.user, system: 0 }),
  getuid: () => 1000,
  geteuid: () => 1000,
  getgid: () => 1000,
  getegid: () => 1000,
  getgroups: () => [1000],
  setSourceMapsEnabled() {},
  emitWarning,
  hrtime,
  kill,
  memoryUsage,
  nextTick,
  ...lacking('process', 'dlopen', 'No native code runs here: use a pure JavaScript package.'),
});

Object.defineProperties(process, {
  [Symbol.toStringTag]: { value: 'process' },
  exitCode: {
    enumerable: true,
    get: () => exitCode,
    set(code) {
      const valid =
        code == null || (['number', 'string'].includes(typeof code) && code !== '' && Number.isInteger(+code));
      if (!valid) throw new ERR_INVALID_ARG_TYPE('code', 'number', code);
      exitCode = code;
    },
  },
});

/** Takes on what the host says of this instance. */
export function adopt() {
  for (const [name, value] of system.variables()) setVariable(name, value);
  place.cwd = system.initial_cwd() ?? '/';
  // Scripts put it in the names of temporary files, so two processes should differ.
  process.pid = 1000 + Math.floor(system.random() * 4_000_000);
}

export const { env } = process;
export default process;
