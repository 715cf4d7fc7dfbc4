// The host's streams, as blocking calls and as Node's streams.

import { close, poll, read, write } from 'guildhall:handles';
import { Buffer } from 'node:buffer';
import { Readable, Writable } from 'node:stream';
import { codeOf, systemError } from './errors.js';
import { watchers } from './loop.js';

export const CHUNK = 64 << 10;

/** The same memory, as a Buffer. @param {ArrayBufferView} view */
export const asBuffer = (view) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

/** Waits for some bytes. Returns nothing at the end. @param {number} handle @param {number} most */
export function readSome(handle, most) {
  for (;;) {
    const bytes = read(handle, most);
    if (bytes?.length !== 0) return bytes;
    poll([handle], Infinity);
  }
}

/** @param {number} handle @param {Uint8Array} bytes */
export function writeAll(handle, bytes) {
  for (let done = write(handle, bytes); done < bytes.length; done += write(handle, bytes.subarray(done))) {
    poll([handle], Infinity);
  }
}

/** Writes without blocking the loop. @param {number} handle @param {Uint8Array} bytes @param {(error?: Error) => void} done */
export function writeLater(handle, bytes, done) {
  let rest;
  try {
    rest = bytes.subarray(write(handle, bytes));
  } catch (error) {
    return done(systemError(codeOf(error), 'write'));
  }
  if (rest.length === 0) done();
  else watchers.set(handle, { referenced: true, run: () => writeLater(handle, rest, done) });
}

export class Input extends Readable {
  #handle;
  #referenced = true;

  /** @param {number} handle */
  constructor(handle) {
    super({ highWaterMark: CHUNK });
    this.#handle = handle;
  }

  /** As a task of the loop. A paused stream lets the process end, though the other side is still open. */
  get referenced() {
    return this.#referenced && (this.readableFlowing !== false || this.listenerCount('readable') > 0);
  }

  run() {
    /** @type {Uint8Array | undefined} */
    let bytes;
    try {
      bytes = read(this.#handle, CHUNK);
    } catch (error) {
      this.destroy(systemError(codeOf(error), 'read'));
      return;
    }
    if (bytes?.length === 0) this._read();
    else this.push(bytes ? asBuffer(bytes) : null);
  }

  _read() {
    watchers.set(this.#handle, this);
  }

  /** @param {Error | null} error @param {(error: Error | null) => void} done */
  _destroy(error, done) {
    watchers.delete(this.#handle);
    // Standard input stays open, for `fs.readSync(0)`.
    if (this.#handle !== 0) close(this.#handle);
    done(error);
  }

  ref() {
    this.#referenced = true;
    return this;
  }

  unref() {
    this.#referenced = false;
    return this;
  }
}

export class Output extends Writable {
  #handle;

  /** @param {number} handle */
  constructor(handle) {
    super();
    this.#handle = handle;
  }

  /** @param {Buffer} chunk @param {string} _ @param {(error?: Error) => void} done */
  _write(chunk, _, done) {
    writeLater(this.#handle, chunk, done);
  }

  /** @param {Error | null} error @param {(error: Error | null) => void} done */
  _destroy(error, done) {
    watchers.delete(this.#handle);
    close(this.#handle);
    done(error);
  }
}
