// `node:fs`, with its functions that call back.

import { promisify } from 'node:util';
import { customPromisifyArgs } from 'skeleton:internal/util';
import { validateFunction } from 'skeleton:internal/validators';
import { lacking } from '../errors.js';
import { complete } from '../loop.js';
import { constants } from './arguments.js';
import { Dir } from './folders.js';
import promises, { WATCHING, blocking, withBuffer } from './promises.js';
import { Dirent, Stats, existsSync } from './status.js';
import { ReadStream, WriteStream, createReadStream, createWriteStream } from './streams.js';

/** @type {Record<string, string[]>} These call back with their buffer too, and `promisify` names both. */
const TRANSFERS = {
  read: ['bytesRead', 'buffer'],
  readv: ['bytesRead', 'buffers'],
  write: ['bytesWritten', 'buffer'],
  writev: ['bytesWritten', 'buffers'],
};

/** @param {string} name */
function callingBack(name) {
  /** @param {any[]} args */
  const run = (...args) => {
    const callback = name === 'close' && args.length === 1 ? () => {} : args.pop();
    validateFunction(callback, 'cb');
    if (name === 'read') args = [args[0], ...withBuffer(args.slice(1))];
    try {
      const result = blocking[`${name}Sync`](...args);
      const results = name in TRANSFERS ? [result, args[1]] : result === undefined ? [] : [result];
      complete(() => callback(null, ...results));
    } catch (error) {
      // A bad argument is thrown. Only a failed system call is reported.
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      complete(() => callback(error));
    }
  };
  return Object.defineProperties(run, { name: { value: name }, [customPromisifyArgs]: { value: TRANSFERS[name] } });
}

/** @param {unknown} path @param {(exists: boolean) => void} callback */
const exists = (path, callback) => complete(() => callback(existsSync(path)));
Object.defineProperty(exists, promisify.custom, { value: async (/** @type {unknown} */ path) => existsSync(path) });

const { F_OK, R_OK, W_OK, X_OK } = constants;

/** @type {Record<string, any>} */
const fs = {
  ...blocking,
  ...Object.fromEntries(Object.keys(blocking).map((name) => [name.slice(0, -4), callingBack(name.slice(0, -4))])),
  ...lacking('fs', 'watch watchFile unwatchFile', WATCHING),
  ...lacking('fs', 'statfs statfsSync', 'The policy, not the disk, limits what is written.'),
  ...{ Dir, Dirent, ReadStream, Stats, WriteStream, F_OK, R_OK, W_OK, X_OK, constants, exists, promises },
  createReadStream,
  createWriteStream,
  /** @param {string} path @param {{ type?: string }} [options] */
  openAsBlob: async (path, options) => new Blob([blocking.readFileSync(path)], options),
};
fs.realpath.native = fs.realpath;

export default fs;
