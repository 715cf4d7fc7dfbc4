// Folders, and the trees under them.

import * as files from 'guildhall:files';
import { random } from 'guildhall:system';
import { dirname, join, resolve } from 'node:path';
import { ERRNO, codeOf, coded, fileError } from '../errors.js';
import { at, constants, encoded, toMode, toOptions, toPath } from './arguments.js';
import { copyFileSync } from './contents.js';
import { readlinkSync, symlinkSync, unlinkSync } from './names.js';
import { Dirent, chmodSync, formatOf, utimesSync } from './status.js';

/** @typedef {import('./arguments.js').Path} Path */

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/** Sorted, as libuv sorts them. @param {Path} path */
const list = (path, syscall = 'scandir') => at(syscall, path, files.list).sort(([a], [b]) => (a < b ? -1 : 1));

/** @param {Path} path @param {unknown} [options] @returns {any[]} */
export function readdirSync(path, options) {
  const { recursive, withFileTypes } = toOptions(options);
  const [root, queue] = [toPath(path), ['']];
  const found = [];
  for (const inner of queue) {
    const folder = inner ? join(root, inner) : root;
    for (const [name, format] of list(folder)) {
      const relative = inner ? `${inner}/${name}` : name;
      found.push(withFileTypes ? new Dirent(encoded(name, options), format, folder) : encoded(relative, options));
      if (recursive && format === constants.S_IFDIR) queue.push(relative);
    }
  }
  return found;
}

export class Dir {
  #entries;

  /** @param {Path} path @param {unknown} options */
  constructor(path, options) {
    list(path, 'opendir');
    this.path = path;
    this.#entries = readdirSync(path, { ...toOptions(options), withFileTypes: true }).values();
  }

  readSync() {
    return this.#entries.next().value ?? null;
  }

  /** @param {(error: null, entry: Dirent | null) => void} [callback] */
  async read(callback) {
    const entry = await this.readSync();
    callback?.(null, entry);
    return entry;
  }

  closeSync() {
    this.#entries = [].values();
  }

  /** @param {(error: null) => void} [callback] */
  async close(callback) {
    await this.closeSync();
    callback?.(null);
  }

  async *[Symbol.asyncIterator]() {
    yield* this.#entries;
  }
}

/** @param {Path} path @param {unknown} [options] */
export const opendirSync = (path, options) => new Dir(path, options);

/** Returns the first folder that it made. @param {string} path @param {number} mode @returns {string | undefined} */
function makeAll(path, mode) {
  const format = formatOf(path);
  if (format === 'folder') return undefined;
  if (format) throw fileError('EEXIST', 'mkdir');
  const first = formatOf(dirname(path)) ? undefined : makeAll(dirname(path), mode);
  try {
    files.mkdir(path, mode);
  } catch (error) {
    // Another process may have made it meanwhile.
    if (formatOf(path) !== 'folder') throw error;
  }
  return first ?? path;
}

/** @param {Path} path @param {any} [options] */
export function mkdirSync(path, options) {
  const mode = toMode((typeof options === 'object' ? options?.mode : options) ?? 0o777);
  if (!options?.recursive) return at('mkdir', path, (name) => files.mkdir(name, mode));
  const first = at('mkdir', path, (name) => makeAll(name, mode));
  const name = toPath(path);
  // It is returned as the caller spelled it.
  return first && (name.startsWith('/') ? first : first.slice(at('mkdir', path, (full) => full.length) - name.length));
}

/** @param {Path} prefix @param {unknown} [options] */
export function mkdtempSync(prefix, options) {
  const suffix = Array.from({ length: 6 }, () => LETTERS[Math.floor(random() * LETTERS.length)]).join('');
  const path = toPath(prefix, 'prefix') + suffix;
  at('mkdtemp', path, (name) => files.mkdir(name, 0o700));
  return encoded(path, options);
}

/** @param {Path} path @param {{ recursive?: boolean }} [options] */
export function rmdirSync(path, options) {
  if (options?.recursive && formatOf(toPath(path), false) === 'folder') rmSync(path, options);
  else at('rmdir', path, files.rmdir);
}

/** @param {Path} path @param {{ recursive?: boolean, force?: boolean }} [options] */
export function rmSync(path, options) {
  const name = toPath(path);
  try {
    if (at('lstat', name, (full) => files.stat(full, false)).format !== constants.S_IFDIR) return unlinkSync(name);
  } catch (error) {
    if (options?.force && ['ENOENT', 'ENOTDIR'].includes(codeOf(error))) return;
    throw error;
  }
  if (!options?.recursive) {
    const error = coded('ERR_FS_EISDIR', `Path is a directory: rm returned EISDIR (is a directory) ${name}`);
    throw Object.assign(error, { errno: ERRNO.EISDIR[0], syscall: 'rm', path: name });
  }
  for (const [child] of list(name)) rmSync(`${name}/${child}`, options);
  rmdirSync(name);
}

/**
 * The steps of `cp`. It yields each answer of the filter, which may be a promise, and is sent its value.
 * @param {string} from @param {string} to @param {Record<string, any>} options @returns {Generator<unknown, void, unknown>}
 */
export function* copying(from, to, options) {
  if (options.filter && !(yield options.filter(from, to))) return;
  const status = at('lstat', from, (name) => files.stat(name, Boolean(options.dereference)));
  const [isFolder, there] = [status.format === constants.S_IFDIR, formatOf(to, false)];
  if (`${resolve(to)}/`.startsWith(`${resolve(from)}/`)) {
    throw coded(
      'ERR_FS_CP_EINVAL',
      `Invalid src or dest: cannot copy ${from} to itself or a subdirectory of self ${to}`,
    );
  }
  if (isFolder) {
    if (!options.recursive)
      throw coded(
        'ERR_FS_EISDIR',
        `Path is a directory: cp returned EISDIR (${from} is a directory (not copied)) ${from}`,
      );
    if (there === 'file')
      throw coded('ERR_FS_CP_DIR_TO_NON_DIR', `Cannot overwrite non-directory ${to} with directory ${from}`);
    if (!there) {
      const mode = at('stat', from, files.mode) ?? 0o777;
      mkdirSync(dirname(to), { recursive: true });
      mkdirSync(to, mode);
      chmodSync(to, mode);
    }
    at('scandir', from, files.report_unlisted);
    for (const [name] of list(from)) yield* copying(join(from, name), join(to, name), options);
    return;
  }
  if (there === 'folder')
    throw coded('ERR_FS_CP_NON_DIR_TO_DIR', `Cannot overwrite directory ${to} with non-directory ${from}`);
  if (there && options.force === false) {
    if (options.errorOnExist)
      throw coded('ERR_FS_CP_EEXIST', `Target already exists: cp returned EEXIST (${to} already exists) ${to}`);
    return;
  }
  if (!there) mkdirSync(dirname(to), { recursive: true });
  if (status.format === constants.S_IFLNK) return symlinkSync(resolve(dirname(from), `${readlinkSync(from)}`), to);
  copyFileSync(from, to, options.mode);
  if (options.preserveTimestamps) utimesSync(to, status.atimeMs / 1000, status.mtimeMs / 1000);
}

/** @param {Path} from @param {Path} to */
export function cpSync(from, to, options = {}) {
  const steps = copying(toPath(from, 'src'), toPath(to, 'dest'), options);
  for (let step = steps.next(); !step.done;) step = steps.next(step.value);
}
