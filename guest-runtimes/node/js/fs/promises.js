// `node:fs/promises`. The work is done at once, and its result waits for the loop's next turn.

import { Buffer } from 'node:buffer';
import { EventEmitter } from 'node:events';
import { AbortError, lacking } from '../errors.js';
import { complete } from '../loop.js';
import { readline } from '../readline.js';
import { constants, toOptions, toPath } from './arguments.js';
import { copying } from './folders.js';
import { createReadStream, createWriteStream } from './streams.js';
import * as sync from './sync.js';

/** @type {Record<string, (...args: any[]) => any>} */
export const blocking = { ...sync };

/** @template T @param {() => T} work @returns {Promise<T>} */
function later(work) {
  return new Promise((resolve, reject) => {
    try {
      const result = work();
      complete(() => resolve(result));
    } catch (error) {
      complete(() => reject(error));
    }
  });
}

/** @param {string} name @param {any[]} args */
function call(name, args) {
  return later(() => {
    const signal = args.at(-1)?.signal;
    if (signal?.aborted) throw new AbortError(undefined, { cause: signal.reason });
    return blocking[`${name}Sync`](args[0] instanceof FileHandle ? args[0].fd : args[0], ...args.slice(1));
  });
}

/** `read` may be given options in place of a buffer, or nothing. @param {any[]} args */
export const withBuffer = (args) =>
  ArrayBuffer.isView(args[0]) ? args : [args[0]?.buffer ?? Buffer.alloc(16384), args[0]];

class FileHandle extends EventEmitter {
  /** @param {number} fd */
  constructor(fd) {
    super();
    this.fd = fd;
  }

  async close() {
    const { fd } = this;
    if (fd === -1) return;
    this.fd = -1;
    await call('close', [fd]);
    this.emit('close');
  }

  /** @param {unknown[]} given */
  async read(...given) {
    const args = withBuffer(given);
    return { bytesRead: await call('read', [this, ...args]), buffer: args[0] };
  }

  /** @param {unknown[]} args */
  async write(...args) {
    return { bytesWritten: await call('write', [this, ...args]), buffer: args[0] };
  }

  /** @param {unknown[]} args */
  async readv(...args) {
    return { bytesRead: await call('readv', [this, ...args]), buffers: args[0] };
  }

  /** @param {unknown[]} args */
  async writev(...args) {
    return { bytesWritten: await call('writev', [this, ...args]), buffers: args[0] };
  }

  /** @param {unknown} data @param {unknown} [options] */
  writeFile(data, options) {
    return writeFile(this, data, options);
  }

  /** @param {object} [options] */
  createReadStream(options) {
    return createReadStream(undefined, { ...options, fd: this });
  }

  /** @param {object} [options] */
  createWriteStream(options) {
    return createWriteStream(undefined, { ...options, fd: this });
  }

  /** @param {object} [options] */
  readLines(options) {
    return readline.createInterface(this.createReadStream(options));
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

for (const name of [
  'appendFile',
  'readFile',
  'fchmod',
  'fchown',
  'fdatasync',
  'fstat',
  'fsync',
  'ftruncate',
  'futimes',
]) {
  /** @this {FileHandle} @param {unknown[]} args */
  const value = function (...args) {
    return call(name, [this, ...args]);
  };
  Object.defineProperty(FileHandle.prototype, name.replace(/^f/, ''), { value, writable: true, configurable: true });
}

/** This one also takes the data as a stream, or as any iterable. @param {unknown} file @param {any} data @param {unknown} [options] */
async function writeFile(file, data, options) {
  if (
    typeof data === 'object' &&
    !ArrayBuffer.isView(data) &&
    (data?.[Symbol.asyncIterator] || data?.[Symbol.iterator])
  ) {
    const chunks = [];
    for await (const chunk of data) chunks.push(Buffer.from(chunk, toOptions(options).encoding));
    data = Buffer.concat(chunks);
  }
  return call('writeFile', [file, data, options]);
}

/** @param {unknown} from @param {unknown} to */
async function cp(from, to, options = {}) {
  const steps = copying(toPath(from, 'src'), toPath(to, 'dest'), options);
  for (let step = await later(() => steps.next()); !step.done;) step = steps.next(await step.value);
}

const PLAIN = `access appendFile chmod chown copyFile lchown link lstat lutimes mkdir mkdtemp opendir readdir readFile
  readlink realpath rename rm rmdir stat symlink truncate unlink utimes`.split(/\s+/);

export const WATCHING = 'Nothing reports changes to files: look again with stat, on a timer.';

export default {
  ...Object.fromEntries(PLAIN.map((name) => [name, (/** @type {unknown[]} */ ...args) => call(name, args)])),
  ...lacking('fs', 'watch', WATCHING),
  open: async (/** @type {unknown[]} */ ...args) => new FileHandle(await call('open', args)),
  constants,
  cp,
  writeFile,
};
