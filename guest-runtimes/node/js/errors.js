// Errors in the shapes that Node gives them, and the one for what the sandbox lacks.

import { missing } from 'guildhall:system';

export { AbortError, ERR_INVALID_ARG_TYPE, ERR_INVALID_ARG_VALUE, ERR_OUT_OF_RANGE } from 'skeleton:internal/errors';

/** @type {Record<string, [number, string]>} Linux's numbers, and libuv's words. */
export const ERRNO = {
  EPERM: [1, 'operation not permitted'],
  ENOENT: [2, 'no such file or directory'],
  ESRCH: [3, 'no such process'],
  EIO: [5, 'i/o error'],
  EBADF: [9, 'bad file descriptor'],
  EAGAIN: [11, 'resource temporarily unavailable'],
  ENOMEM: [12, 'not enough memory'],
  EACCES: [13, 'permission denied'],
  EBUSY: [16, 'resource busy or locked'],
  EEXIST: [17, 'file already exists'],
  EXDEV: [18, 'cross-device link not permitted'],
  ENOTDIR: [20, 'not a directory'],
  EISDIR: [21, 'illegal operation on a directory'],
  EINVAL: [22, 'invalid argument'],
  EMFILE: [24, 'too many open files'],
  EFBIG: [27, 'file too large'],
  ENOSPC: [28, 'no space left on device'],
  EROFS: [30, 'read-only file system'],
  EPIPE: [32, 'broken pipe'],
  ENAMETOOLONG: [36, 'name too long'],
  ENOTEMPTY: [39, 'directory not empty'],
  ELOOP: [40, 'too many symbolic links encountered'],
  ENOTSUP: [95, 'operation not supported on socket'],
  ECONNRESET: [104, 'connection reset by peer'],
  ENOBUFS: [105, 'no buffer space available'],
  ETIMEDOUT: [110, 'connection timed out'],
  ECONNREFUSED: [111, 'connection refused'],
  EDQUOT: [122, 'disk quota or limit on open files exceeded'],
};

/** @param {unknown} error @returns {string} */
export const codeOf = (error) => /** @type {any} */ (error)?.code;

/** @param {string} code @param {string} message @param {ErrorConstructor} Kind */
export function coded(code, message, Kind = Error) {
  const error = Object.assign(new Kind(message), { code });
  Error.captureStackTrace(error, coded);
  error.stack = error.stack?.replace(error.name, `${error.name} [${code}]`);
  return error;
}

/** An error of a stream or a process. @param {string} code @param {string} syscall */
export function systemError(code, syscall) {
  return Object.assign(new Error(`${syscall} ${code}`), { errno: -ERRNO[code]?.[0], code, syscall });
}

/** An error of a file. @param {string} code @param {string} syscall @param {string} [path] @param {string} [dest] */
export function fileError(code, syscall, path, dest) {
  const [number, words] = ERRNO[code];
  const names = (path === undefined ? '' : ` '${path}'`) + (dest === undefined ? '' : ` -> '${dest}'`);
  const error = new Error(`${code}: ${words}, ${syscall}${names}`);
  return Object.assign(error, { errno: -number, code, syscall }, path !== undefined && { path }, dest && { dest });
}

/**
 * Reports what the sandbox lacks, even if the script catches the error that this returns.
 * @param {string} name @param {string} advice
 */
export function unavailable(name, advice) {
  missing(name);
  return coded('ERR_FEATURE_UNAVAILABLE_ON_PLATFORM', `${name} is not available in this sandbox. ${advice}`);
}

/**
 * Functions of a module that throw when called or constructed. Importing them is harmless.
 * @param {string} module @param {string} names separated by spaces @param {string} advice
 */
export function lacking(module, names, advice) {
  const lack = (/** @type {string} */ name) =>
    function () {
      throw unavailable(`${module}.${name}`, advice);
    };
  return Object.fromEntries(names.split(' ').map((name) => [name, lack(name)]));
}
