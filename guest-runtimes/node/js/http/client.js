// `http.ClientRequest` and `http.IncomingMessage`. A request is sent once its body is whole.

import { Buffer } from 'node:buffer';
import { EventEmitter } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { AbortError, coded, unavailable } from '../errors.js';
import { tick } from '../loop.js';
import { clearTimeout, setTimeout } from '../timers.js';
import { exchange } from './exchange.js';
import { validateHeaderName, validateHeaderValue } from './headers.js';
import { STATUS_CODES } from './statuses.js';

/** @typedef {(error?: Error | null) => void} Done */

/** @param {string} message */
const reset = (message) => Object.assign(new Error(message), { code: 'ECONNRESET' });

/** The connection is the broker's. This keeps its idle timer, which libraries set through the socket. */
class Socket extends EventEmitter {
  connecting = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  timer;
  setKeepAlive = () => this;
  setNoDelay = () => this;
  ref = () => this;
  unref = () => this;

  /** @param {ClientRequest} request */
  constructor(request) {
    super();
    this.destroy = (/** @type {Error | undefined} */ error) => request.destroy(error);
  }

  /** @param {number} milliseconds @param {() => void} [callback] */
  setTimeout(milliseconds, callback) {
    clearTimeout(this.timer);
    this.timer = milliseconds > 0 ? setTimeout(() => this.emit('timeout'), milliseconds).unref() : undefined;
    return callback ? this.once('timeout', callback) : this;
  }
}

export class IncomingMessage extends Readable {
  httpVersion = '1.1';
  complete = false;
  /** @type {Record<string, any>} */
  headers = {};
  trailers = {};
  #body;

  /** @param {import('./exchange.js').Incoming} incoming @param {ClientRequest} request */
  constructor({ status, headers, body }, request) {
    super();
    this.statusCode = status;
    this.statusMessage = STATUS_CODES[status] ?? '';
    this.rawHeaders = headers.flat();
    this.req = request;
    this.socket = request.socket;
    for (const [name, value] of headers) {
      const before = Object.hasOwn(this.headers, name) ? this.headers[name] : undefined;
      this.headers[name] = name === 'set-cookie' ? [...(before ?? []), value] : before ? `${before}, ${value}` : value;
    }
    this.#body = body ?? Readable.from([]);
    this.#body.on('data', (chunk) => {
      this.socket.timer?.refresh();
      if (!this.push(chunk)) this.#body.pause();
    });
    this.#body.on('end', () => {
      this.complete = true;
      this.socket.setTimeout(0);
      this.push(null);
    });
    this.#body.on('error', () => this.destroy(reset('aborted')));
  }

  _read() {
    this.#body.resume();
  }

  /** @param {Error | null} error @param {Done} done */
  _destroy(error, done) {
    this.#body.destroy();
    if (!this.complete) this.emit('aborted');
    this.req.destroy();
    done(this.listenerCount('error') > 0 ? error : null);
  }

  /** @param {number} milliseconds @param {() => void} [callback] */
  setTimeout(milliseconds, callback) {
    this.req.setTimeout(milliseconds, callback);
    return this;
  }
}

export class ClientRequest extends Writable {
  headersSent = false;
  aborted = false;
  socket = new Socket(this);
  /** @type {IncomingMessage | null} */
  res = null;
  /** @type {Map<string, [string, unknown]>} */
  #headers = new Map();
  /** @type {Buffer[]} */
  #chunks = [];
  #length = 0;
  /** @type {(() => void) | undefined} */
  #abandon;
  #url;

  /** @param {Record<string, any>} options @param {(response: IncomingMessage) => void} [callback] */
  constructor(options, callback) {
    super({ autoDestroy: false });
    if (options.socketPath)
      throw unavailable('A Unix socket', 'Only HTTP, to hosts that the policy allows, leaves the sandbox.');
    this.method = (options.method ?? 'GET').toUpperCase();
    this.protocol = options.protocol;
    this.host = options.hostname ?? options.host ?? 'localhost';
    this.path = options.path || '/';
    validateHeaderName(this.method, 'Method');
    if (/[^\x21-\xff]/.test(this.path))
      throw coded('ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters', TypeError);
    this.#url = new URL(`${this.protocol}//${/^[^[]*:.*:/.test(this.host) ? `[${this.host}]` : this.host}`);
    if (options.port) this.#url.port = options.port;
    for (const [name, value] of Object.entries(options.headers ?? {})) this.setHeader(name, value);
    if (options.auth && !this.hasHeader('authorization')) {
      this.setHeader('Authorization', `Basic ${Buffer.from(options.auth).toString('base64')}`);
    }
    if (callback) this.once('response', callback);
    this.socket.on('timeout', () => this.emit('timeout'));
    if (options.timeout) this.setTimeout(options.timeout);
    const abort = () => this.destroy(new AbortError(undefined, { cause: options.signal.reason }));
    if (options.signal?.aborted) tick(abort);
    options.signal?.addEventListener('abort', abort, { once: true });
    tick(() => this.emit('socket', this.socket));
  }

  /** @param {string} name @param {unknown} value */
  setHeader(name, value) {
    if (this.headersSent) throw coded('ERR_HTTP_HEADERS_SENT', 'Cannot set headers after they are sent to the client');
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }

  /** @param {string} name */
  getHeader(name) {
    return this.#headers.get(name.toLowerCase())?.[1];
  }

  /** @param {string} name */
  hasHeader(name) {
    return this.#headers.has(name.toLowerCase());
  }

  /** @param {string} name */
  removeHeader(name) {
    this.#headers.delete(name.toLowerCase());
  }

  getHeaders() {
    return Object.fromEntries(this.#headers.entries().map(([name, [, value]]) => [name, value]));
  }

  getHeaderNames() {
    return [...this.#headers.keys()];
  }

  /** @param {number} milliseconds @param {() => void} [callback] */
  setTimeout(milliseconds, callback) {
    this.socket.setTimeout(milliseconds);
    return callback ? this.once('timeout', callback) : this;
  }

  flushHeaders() {}
  setNoDelay() {}
  setSocketKeepAlive() {}

  abort() {
    this.aborted = true;
    tick(() => this.emit('abort'));
    this.destroy();
  }

  #send() {
    if (this.headersSent) return;
    this.headersSent = true;
    /** @type {[string, string][]} */
    const headers = [];
    for (const [name, values] of this.#headers.values())
      for (const value of [values].flat()) headers.push([name, `${value}`]);
    const body =
      this.#length > 0 || ['POST', 'PUT', 'PATCH'].includes(this.method) ? Buffer.concat(this.#chunks) : undefined;
    const respond = (/** @type {import('./exchange.js').Incoming} */ incoming) => {
      this.socket.timer?.refresh();
      this.res = new IncomingMessage(incoming, this);
      if (!this.emit('response', this.res)) this.res.resume();
    };
    const request = { method: this.method, url: this.#url, path: this.path, headers, body };
    this.#abandon = exchange(request, respond, (error) => this.destroy(error));
  }

  /** @param {Buffer} chunk @param {string} _ @param {Done} done */
  _write(chunk, _, done) {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    // A script that has declared the length need never call `end`.
    if (this.#length >= Number(this.getHeader('content-length'))) this.#send();
    done();
  }

  /** @param {Done} done */
  _final(done) {
    this.#send();
    done();
  }

  /** @param {Error | null} error @param {Done} done */
  _destroy(error, done) {
    this.#abandon?.();
    this.socket.setTimeout(0);
    if (this.res && !this.res.complete) this.res.destroy(reset('aborted'));
    done(error ?? (this.res ? null : reset('socket hang up')));
  }
}
