// `fs.createReadStream` and `fs.createWriteStream`.
//
// The streams are not classes, because graceful-fs and its many users inherit by calling them.

import { Buffer } from 'node:buffer';
import { Readable, Writable, finished } from 'node:stream';
import { CHUNK } from '../io.js';
import { complete } from '../loop.js';
import { toOptions, toPath } from './arguments.js';
import { closeSync, openSync, readInto, writeFrom } from './descriptors.js';

/**
 * @typedef {(error?: any) => void} Done
 * @typedef {{ fd: number | null, path?: string, flags: string, mode?: number, start?: number }} OnFile
 * @typedef {Readable & OnFile & { end: number, bytesRead: number }} Reading
 * @typedef {Writable & OnFile & { bytesWritten: number }} Writing
 */

/** The `FileHandle` that a stream was given, and must close in place of its descriptor. */
const HANDLE = Symbol('handle');

/** Does `work` now, and reports it in the loop's next turn. @param {() => unknown} work @param {Done} done */
function soon(work, done) {
  try {
    work();
    complete(() => done());
  } catch (error) {
    complete(() => done(error));
  }
}

/** @param {object} stream @param {Function} Base @param {unknown} path @param {Record<string, any>} options */
function initialize(stream, Base, path, options) {
  const { flags, mode, start } = options;
  const fd = options.fd?.fd ?? options.fd ?? null;
  Object.assign(stream, { fd, path: fd === null ? toPath(path) : undefined, flags, mode, start });
  if (options.fd?.close) Object.assign(stream, { [HANDLE]: options.fd });
  Base.call(stream, { ...options, autoDestroy: options.autoClose ?? true });
}

/** @type {ThisType<(Reading | Writing) & { [HANDLE]?: { close(): void } }>} */
const common = {
  get pending() {
    return /** @type {OnFile} */ (/** @type {unknown} */ (this)).fd === null;
  },

  /** @param {Done} done */
  _construct(done) {
    if (this.fd !== null) return done();
    soon(
      () => (this.fd = openSync(this.path ?? '', this.flags, this.mode)),
      (error) => {
        done(error);
        if (error) return;
        this.emit('open', this.fd);
        this.emit('ready');
      },
    );
  },

  /** @param {Error | null} error @param {Done} done */
  _destroy(error, done) {
    const { fd, [HANDLE]: handle } = this;
    this.fd = null;
    const close = () => fd === null || (handle ? handle.close() : closeSync(fd));
    soon(close, (failure) => done(error ?? failure));
  },
};

/** @type {ThisType<Reading>} */
const reading = {
  /** @param {number} size */
  _read(size) {
    const position = (this.start ?? 0) + this.bytesRead;
    const buffer = Buffer.allocUnsafeSlow(Math.max(0, Math.min(size, this.end + 1 - position)));
    let count = 0;
    soon(
      () => (count = readInto(this.fd ?? -1, buffer, this.start === undefined ? null : position)),
      (error) => {
        this.bytesRead += count;
        if (error) this.destroy(error);
        else this.push(count > 0 ? buffer.subarray(0, count) : null);
      },
    );
  },

  /** @param {Done} [callback] */
  close(callback) {
    if (callback) finished(this, () => callback());
    this.destroy();
  },
};

/** @type {ThisType<Writing>} */
const writing = {
  /** @param {{ chunk: Buffer }[]} chunks @param {Done} done */
  _writev(chunks, done) {
    const bytes = chunks.length === 1 ? chunks[0].chunk : Buffer.concat(chunks.map(({ chunk }) => chunk));
    const position = this.start === undefined ? null : this.start + this.bytesWritten;
    soon(() => (this.bytesWritten += writeFrom(this.fd ?? -1, bytes, position)), done);
  },

  /** @param {Done} [callback] */
  close(callback) {
    if (callback) finished(this, callback);
    if (!this.writableEnded) this.end();
  },
};

/** @this {object} @param {unknown} path @param {unknown} [given] */
export function ReadStream(path, given) {
  const options = toOptions(given);
  initialize(this, Readable, path, { highWaterMark: CHUNK, ...options, flags: options.flags ?? 'r' });
  Object.assign(this, { end: options.end ?? Infinity, bytesRead: 0 });
}

/** @this {object} @param {unknown} path @param {unknown} [given] */
export function WriteStream(path, given) {
  const options = toOptions(given);
  initialize(this, Writable, path, { defaultEncoding: options.encoding, ...options, flags: options.flags ?? 'w' });
  Object.assign(this, { bytesWritten: 0 });
}

/** @param {Function} Stream @param {Function} Base @param {object} methods */
function inherit(Stream, Base, methods) {
  Object.setPrototypeOf(Stream.prototype, Base.prototype);
  for (const each of [common, methods])
    Object.defineProperties(Stream.prototype, Object.getOwnPropertyDescriptors(each));
}

inherit(ReadStream, Readable, reading);
inherit(WriteStream, Writable, writing);

/** @param {unknown} path @param {unknown} [options] @returns {Reading} */
export const createReadStream = (path, options) => Reflect.construct(ReadStream, [path, options]);

/** @param {unknown} path @param {unknown} [options] @returns {Writing} */
export const createWriteStream = (path, options) => Reflect.construct(WriteStream, [path, options]);
