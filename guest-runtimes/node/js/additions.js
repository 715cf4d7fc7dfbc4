// What wasm-rquickjs's modules leave out.

import { Buffer } from 'node:buffer';
import stream from 'node:stream';
import util from 'node:util';
import zlib from 'node:zlib';
import { isDestroyed, isErrored, isReadable, isWritable } from 'skeleton:internal/streams/utils';
import { ERRNO } from './errors.js';

const errors = () => new Map(Object.entries(ERRNO).map(([code, [number, words]]) => [-number, [code, words]]));

Object.assign(util, {
  debug: util.debuglog,
  getSystemErrorMap: errors,
  getSystemErrorName: (/** @type {number} */ number) => errors().get(number)?.[0] ?? `Unknown system error ${number}`,
});

Object.assign(stream, { isDestroyed, isErrored, isReadable, isWritable });

Object.assign(Buffer, { of: (/** @type {number[]} */ ...bytes) => Buffer.from(bytes) });
for (const encoding of /** @type {const} */ (['ascii', 'base64', 'base64url', 'hex', 'latin1', 'ucs2', 'utf8'])) {
  /** @this {Buffer} @param {number} [start] @param {number} [end] */
  Buffer.prototype[`${encoding}Slice`] = function (start, end) {
    return this.toString(encoding, start, end);
  };
}

// Their decompressing streams end quietly on input that is cut short or corrupt. The functions for
// whole buffers do not, so each stream ends by having one check its input.
for (const [name, check] of Object.entries({
  Gunzip: zlib.gunzipSync,
  Inflate: zlib.inflateSync,
  InflateRaw: zlib.inflateRawSync,
  Unzip: zlib.unzipSync,
})) {
  const { prototype } = Reflect.get(zlib, name);
  const { _transform, _flush } = prototype;
  const input = Symbol('input');
  /** @this {any} @param {Buffer} chunk @param {unknown[]} rest */
  prototype._transform = function (chunk, ...rest) {
    (this[input] ??= []).push(Buffer.from(chunk));
    _transform.call(this, chunk, ...rest);
  };
  /** @this {any} @param {(error?: unknown) => void} done */
  prototype._flush = function (done) {
    try {
      if (this[input] && this._finishFlush === zlib.constants.Z_FINISH) check(Buffer.concat(this[input]));
    } catch (error) {
      return done(error);
    }
    _flush.call(this, done);
  };
}

/** @param {Record<string, () => stream.Transform>} formats */
const webTransform = (formats) =>
  class {
    /** @param {string} format */
    constructor(format) {
      if (!Object.hasOwn(formats, format))
        throw new TypeError(`The argument 'format' is invalid. Received '${format}'`);
      Object.assign(this, stream.Duplex.toWeb(formats[format]()));
    }
  };

export const compression = {
  CompressionStream: webTransform({
    gzip: zlib.createGzip,
    deflate: zlib.createDeflate,
    'deflate-raw': zlib.createDeflateRaw,
  }),
  DecompressionStream: webTransform({
    gzip: zlib.createGunzip,
    deflate: zlib.createInflate,
    'deflate-raw': zlib.createInflateRaw,
  }),
};
