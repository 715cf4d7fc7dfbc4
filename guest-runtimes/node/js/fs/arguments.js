// What `fs` functions accept as paths, options, flags and data, and how their failures are worded.

import { Buffer } from 'node:buffer';
import { fileURLToPath } from 'node:url';
import { ERRNO, ERR_INVALID_ARG_TYPE, ERR_INVALID_ARG_VALUE, codeOf, fileError } from '../errors.js';
import { asBuffer } from '../io.js';
import { place } from '../process.js';

/** @typedef {string | Uint8Array | URL} Path */

/** Linux's. */
export const constants = {
  ...{ F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4 },
  ...{ COPYFILE_EXCL: 1, COPYFILE_FICLONE: 2, COPYFILE_FICLONE_FORCE: 4 },
  ...{ O_RDONLY: 0, O_WRONLY: 1, O_RDWR: 2, O_CREAT: 0o100, O_EXCL: 0o200, O_NOCTTY: 0o400, O_TRUNC: 0o1000 },
  ...{ O_APPEND: 0o2000, O_NONBLOCK: 0o4000, O_DSYNC: 0o10000, O_SYNC: 0o4010000 },
  ...{ O_DIRECTORY: 0o200000, O_NOFOLLOW: 0o400000 },
  ...{ S_IFMT: 0o170000, S_IFSOCK: 0o140000, S_IFLNK: 0o120000, S_IFREG: 0o100000, S_IFBLK: 0o60000 },
  ...{ S_IFDIR: 0o40000, S_IFCHR: 0o20000, S_IFIFO: 0o10000 },
  ...{ S_IRWXU: 0o700, S_IRUSR: 0o400, S_IWUSR: 0o200, S_IXUSR: 0o100 },
  ...{ S_IRWXG: 0o70, S_IRGRP: 0o40, S_IWGRP: 0o20, S_IXGRP: 0o10 },
  ...{ S_IRWXO: 0o7, S_IROTH: 0o4, S_IWOTH: 0o2, S_IXOTH: 0o1 },
};

/** @param {unknown} path @returns {string} */
export function toPath(path, name = 'path') {
  if (path instanceof URL) path = fileURLToPath(path);
  else if (path instanceof Uint8Array) path = asBuffer(path).toString();
  if (typeof path !== 'string') throw new ERR_INVALID_ARG_TYPE(name, ['string', 'Buffer', 'URL'], path);
  if (path.includes('\0'))
    throw new ERR_INVALID_ARG_VALUE(name, path, 'must be a string, Uint8Array, or URL without null bytes');
  return path.toWellFormed();
}

/** `..` is left for the host, since only it knows what is a link. @param {string} path */
export const absolute = (path) => (path.startsWith('/') ? path : `${place.cwd}/${path}`);

/**
 * Words a failure of the host as one of this system call.
 * @template T @param {string} syscall @param {() => T} work @param {string} [path] @param {string} [dest]
 */
export function calling(syscall, work, path, dest) {
  try {
    return work();
  } catch (error) {
    throw codeOf(error) in ERRNO ? fileError(codeOf(error), syscall, path, dest) : error;
  }
}

/** Makes a system call on a path. @template T @param {string} syscall @param {Path} path @param {(absolute: string) => T} work */
export function at(syscall, path, work) {
  const name = toPath(path);
  if (name === '') throw fileError('ENOENT', syscall, name);
  return calling(syscall, () => work(absolute(name)), name);
}

/** A string stands for an encoding. @param {unknown} options @returns {Record<string, any>} */
export function toOptions(options) {
  if (options == null || typeof options === 'function') return {};
  if (typeof options !== 'string' && typeof options !== 'object') {
    throw new ERR_INVALID_ARG_TYPE('options', ['string', 'Object'], options);
  }
  /** @type {Record<string, any>} */
  const result = typeof options === 'string' ? { encoding: options } : options;
  const { encoding } = result;
  if (encoding && encoding !== 'buffer' && !Buffer.isEncoding(encoding)) {
    throw new ERR_INVALID_ARG_VALUE('encoding', encoding, 'is invalid encoding');
  }
  return result;
}

/** @param {string | number} flags */
export function toFlags(flags) {
  if (typeof flags === 'number') return flags;
  const [, letter, plus] = /^[sx]?([rwa])[sx]?(\+?)$/.exec(flags) ?? [];
  if (!letter) throw new ERR_INVALID_ARG_VALUE('flags', flags);
  const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } = constants;
  const access = plus ? O_RDWR : letter === 'r' ? O_RDONLY : O_WRONLY;
  const effect = letter === 'r' ? 0 : O_CREAT | (letter === 'w' ? O_TRUNC : O_APPEND);
  return access | effect | (flags.includes('x') ? O_EXCL : 0);
}

/** @param {string | number} mode */
export const toMode = (mode) => (typeof mode === 'string' ? parseInt(mode, 8) : mode) & 0o7777;

/** @param {unknown} data @param {BufferEncoding} [encoding] */
export function toBytes(data, encoding, name = 'data') {
  if (typeof data === 'string') return Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return asBuffer(data);
  throw new ERR_INVALID_ARG_TYPE(name, ['string', 'Buffer', 'TypedArray', 'DataView'], data);
}

/** A name, in the encoding that the options ask for. @param {string} name @param {unknown} options */
export function encoded(name, options) {
  const { encoding } = toOptions(options);
  if (!encoding) return name;
  return encoding === 'buffer' ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}
