// Modules for what the sandbox lacks. Bundles import them without using them, so only a use fails.

import { lacking } from './errors.js';

const SOCKETS = 'There are no sockets: use fetch or https.request, to hosts that the policy allows.';
const THREADS = 'There are no threads: do the work inline, or start `node` with child_process.spawn.';
const V8 = 'The engine is QuickJS, not V8.';

const OCTET = '(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)';
const IPV4 = new RegExp(`^(${OCTET}\\.){3}${OCTET}$`);

/** @param {string} text */
const isIPv4 = (text) => IPV4.test(text);
/** @param {string} text */
const isIPv6 = (text) => /^[\da-f:.]+(%[\w.-]+)?$/i.test(text) && URL.canParse(`http://[${`${text}`.split('%')[0]}]`);
/** @param {string} text */
const isIP = (text) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0);

/** With no asynchronous context to restore, running in one is a plain call. */
class AsyncResource {
  /** @param {Function} callback */
  static bind = (callback) => callback;
  bind = AsyncResource.bind;

  /** @param {Function} callback @param {unknown} self @param {unknown[]} args */
  runInAsyncScope(callback, self, ...args) {
    return callback.apply(self, args);
  }

  emitDestroy() {
    return this;
  }
}

const resolver = lacking(
  'dns',
  'lookup resolve resolve4 resolve6 resolveCname resolveMx resolveTxt reverse Resolver',
  SOCKETS,
);

export const absent = {
  async_hooks: { AsyncResource, ...lacking('async_hooks', 'AsyncLocalStorage createHook executionAsyncId', V8) },
  cluster: { isPrimary: true, isMaster: true, isWorker: false, ...lacking('cluster', 'fork', THREADS) },
  dgram: lacking('dgram', 'createSocket Socket', SOCKETS),
  dns: { ...resolver, promises: resolver, setDefaultResultOrder() {} },
  'dns/promises': resolver,
  domain: lacking('domain', 'create Domain', "Use process.on('uncaughtException')."),
  http2: { constants: {}, ...lacking('http2', 'connect createServer createSecureServer Http2ServerRequest', SOCKETS) },
  inspector: { url() {}, ...lacking('inspector', 'open Session', V8) },
  net: {
    isIP,
    isIPv4,
    isIPv6,
    ...lacking('net', 'connect createConnection createServer BlockList Server Socket', SOCKETS),
  },
  repl: lacking('repl', 'start', 'There is no terminal: use `node -e`.'),
  sqlite: lacking('sqlite', 'DatabaseSync', "Use Python's sqlite3."),
  tls: lacking('tls', 'connect createSecureContext createServer Server TLSSocket', SOCKETS),
  v8: lacking('v8', 'deserialize getHeapStatistics serialize setFlagsFromString writeHeapSnapshot', V8),
  worker_threads: {
    ...{ isMainThread: true, parentPort: null, threadId: 0, workerData: null },
    ...lacking('worker_threads', 'BroadcastChannel MessageChannel MessagePort Worker', THREADS),
  },
};
