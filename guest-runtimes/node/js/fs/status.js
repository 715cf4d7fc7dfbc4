// What is known of a file: its type, size, mode and times.

import * as files from 'guildhall:files';
import { ERR_INVALID_ARG_TYPE, codeOf, fileError } from '../errors.js';
import { absolute, at, calling, constants, toMode, toPath } from './arguments.js';
import { opened } from './descriptors.js';

/** @typedef {import('./arguments.js').Path} Path @typedef {{ bigint?: boolean, throwIfNoEntry?: boolean }} Options */

const { S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, S_IFSOCK } = constants;
const TIMES = /** @type {const} */ (['atime', 'mtime', 'ctime', 'birthtime']);

class Typed {
  #format;

  /** @param {number} format */
  constructor(format) {
    this.#format = format;
  }

  isFile() {
    return this.#format === S_IFREG;
  }

  isDirectory() {
    return this.#format === S_IFDIR;
  }

  isSymbolicLink() {
    return this.#format === S_IFLNK;
  }

  isFIFO() {
    return this.#format === S_IFIFO;
  }

  isSocket() {
    return this.#format === S_IFSOCK;
  }

  isBlockDevice() {
    return this.#format === S_IFBLK;
  }

  isCharacterDevice() {
    return this.#format === S_IFCHR;
  }
}

export class Dirent extends Typed {
  /** @param {string | Buffer} name @param {number} format @param {string} folder */
  constructor(name, format, folder) {
    super(format);
    this.name = name;
    this.parentPath = folder;
    this.path = folder;
  }
}

export class Stats extends Typed {
  /** @param {files.Status} status @param {number | undefined} permissions @param {Options} [options] */
  constructor({ format, ino, nlink, size, atimeMs, mtimeMs, ctimeMs }, permissions, options) {
    super(format);
    const mode = format | ((permissions ?? 0o777) & 0o7777);
    const blocks = 8 * Math.ceil(size / 4096);
    const numbers = { dev: 1, mode, nlink, uid: 1000, gid: 1000, rdev: 0, blksize: 4096, ino, size, blocks };
    // WASI does not tell when a file was made.
    const times = { atimeMs, mtimeMs, ctimeMs, birthtimeMs: Math.min(mtimeMs, ctimeMs) };
    /** @type {any} */
    const self = Object.assign(this, numbers, times);
    for (const name of TIMES) self[name] = new Date(Math.round(times[`${name}Ms`]));
    if (!options?.bigint) return;
    for (const name of TIMES) self[`${name}Ns`] = BigInt(Math.round(times[`${name}Ms`] * 1000)) * 1000n;
    for (const name of Object.keys({ ...numbers, ...times })) self[name] = BigInt(Math.floor(self[name]));
  }
}

/** @param {string} syscall @param {boolean} follow */
const stat =
  (syscall, follow) =>
  (/** @type {Path} */ path, /** @type {Options} */ options = {}) => {
    try {
      return at(syscall, path, (name) => {
        const status = files.stat(name, follow);
        return new Stats(status, status.format === S_IFLNK ? undefined : files.mode(name), options);
      });
    } catch (error) {
      if (options?.throwIfNoEntry !== false || !['ENOENT', 'ENOTDIR'].includes(codeOf(error))) throw error;
    }
  };

export const statSync = stat('stat', true);
export const lstatSync = stat('lstat', false);

/** @param {number} fd @param {Options} [options] */
export function fstatSync(fd, options) {
  const { path, standard } = opened(fd, 'fstat');
  if (standard === undefined)
    return new Stats(
      calling('fstat', () => files.fstat(fd)),
      files.mode(path),
      options,
    );
  return new Stats(
    { format: S_IFIFO, ino: standard + 1, nlink: 1, size: 0, atimeMs: 0, mtimeMs: 0, ctimeMs: 0 },
    0o600,
    options,
  );
}

/** What is at `path`, if anything that can be seen. @param {string} path */
export function formatOf(path, follow = true) {
  try {
    const { format } = files.stat(absolute(path), follow);
    return format === S_IFDIR ? 'folder' : format === S_IFLNK ? 'link' : 'file';
  } catch {
    return undefined;
  }
}

/** @param {unknown} path */
export function existsSync(path) {
  try {
    return path !== '' && formatOf(toPath(path)) !== undefined;
  } catch {
    return false;
  }
}

/** @param {Path} path */
export function accessSync(path, mode = constants.F_OK) {
  at('access', path, (name) => {
    files.stat(name, true);
    if (mode && (((files.mode(name) ?? 0o777) >> 6) & mode) !== mode) throw fileError('EACCES', 'access');
  });
}

/** @param {Path} path @param {string | number} mode */
export function chmodSync(path, mode) {
  at('chmod', path, (name) => files.set_mode(name, toMode(mode)));
}

/** @param {number} fd @param {string | number} mode */
export const fchmodSync = (fd, mode) => chmodSync(opened(fd, 'fchmod').path, mode);

/** Every file is the one user's, and stays so. @param {Path} path @param {number} uid @param {number} gid */
export function chownSync(path, uid, gid) {
  at('chown', path, (name) => {
    files.stat(name, true);
    if ([uid, gid].some((id) => id !== -1 && id !== 1000)) throw fileError('EPERM', 'chown');
  });
}

/** @param {number} fd @param {number} uid @param {number} gid */
export const fchownSync = (fd, uid, gid) => chownSync(opened(fd, 'fchown').path, uid, gid);

/** @param {unknown} time */
function seconds(time) {
  if (time instanceof Date) return time.getTime() / 1000;
  if (!Number.isFinite(Number(time ?? NaN))) throw new ERR_INVALID_ARG_TYPE('time', ['Date', 'Time in seconds'], time);
  return Number(time) < 0 ? Date.now() / 1000 : Number(time);
}

/** @param {string} syscall @param {boolean} follow */
const setTimes =
  (syscall, follow) => (/** @type {Path} */ path, /** @type {unknown} */ accessed, /** @type {unknown} */ modified) =>
    at(syscall, path, (name) => files.set_times(name, follow, [seconds(accessed), seconds(modified)]));

export const utimesSync = setTimes('utime', true);
export const lutimesSync = setTimes('lutime', false);

/** @param {number} fd @param {unknown} accessed @param {unknown} modified */
export const futimesSync = (fd, accessed, modified) => utimesSync(opened(fd, 'futime').path, accessed, modified);
