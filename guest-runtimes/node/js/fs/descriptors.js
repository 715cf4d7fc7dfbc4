// Open files. The host's have no position, so it is kept here.

import * as files from 'guildhall:files';
import { close } from 'guildhall:handles';
import { ERR_INVALID_ARG_TYPE, ERR_OUT_OF_RANGE, fileError } from '../errors.js';
import { asBuffer, readSome, writeAll } from '../io.js';
import { getUmask } from '../process.js';
import { at, calling, constants, toBytes, toFlags, toMode } from './arguments.js';

/** @typedef {{ path: string, flags: number, position: number, standard?: number }} Open */

const STANDARD = ['/dev/stdin', '/dev/stdout', '/dev/stderr'];

/** @type {Map<number, Open>} */
const table = new Map(
  STANDARD.map((path, fd) => [fd, { path, flags: fd && constants.O_WRONLY, position: 0, standard: fd }]),
);

/** @param {number} fd @param {string} syscall */
export function opened(fd, syscall) {
  if (typeof fd !== 'number') throw new ERR_INVALID_ARG_TYPE('fd', 'number', fd);
  const file = table.get(fd);
  if (!file) throw fileError('EBADF', syscall);
  return file;
}

/** @param {import('./arguments.js').Path} path @param {string | number | null} [flags] @param {string | number | null} [mode] */
export function openSync(path, flags, mode) {
  const bits = toFlags(flags ?? 'r');
  const permissions = toMode(mode ?? 0o666);
  return at('open', path, (name) => {
    const path = name.replace(/^\/(?:dev|proc\/self)\/fd\/([012])$/, (_, fd) => STANDARD[fd]);
    // The host creates no file with execute bits, so they are added afterwards.
    const needsMode = permissions & 0o111 && bits & constants.O_CREAT && files.mode(path) === undefined;
    const fd = files.open(path, bits, permissions);
    table.set(fd, {
      path,
      flags: bits,
      position: 0,
      standard: STANDARD.includes(path) ? STANDARD.indexOf(path) : undefined,
    });
    if (needsMode) files.set_mode(path, permissions & ~getUmask());
    return fd;
  });
}

/** @param {number} fd */
export function closeSync(fd) {
  opened(fd, 'close');
  table.delete(fd);
  close(fd);
}

/** @template T @param {number} stream @param {(stream: number) => T} work */
function using(stream, work) {
  try {
    return work(stream);
  } finally {
    close(stream);
  }
}

/** @param {unknown} position */
const explicit = (position) =>
  (typeof position === 'number' || typeof position === 'bigint') && position >= 0 ? Number(position) : undefined;

/** Fills `target` from a file, or with what a pipe has. @param {number} fd @param {Uint8Array} target @param {unknown} [position] */
export function readInto(fd, target, position) {
  const file = opened(fd, 'read');
  if (file.flags & constants.O_WRONLY) throw fileError('EBADF', 'read');
  /** @param {number} stream */
  const fill = (stream) => {
    let count = 0;
    for (let bytes; count < target.length && (bytes = readSome(stream, target.length - count));) {
      target.set(bytes, count);
      count += bytes.length;
      if (file.standard !== undefined) break;
    }
    return count;
  };
  const start = explicit(position);
  const count = calling('read', () =>
    file.standard === undefined ? using(files.reader(fd, start ?? file.position), fill) : fill(file.standard),
  );
  if (start === undefined) file.position += count;
  return count;
}

/** @param {number} fd @param {Uint8Array} bytes @param {unknown} [position] */
export function writeFrom(fd, bytes, position) {
  const file = opened(fd, 'write');
  if (!(file.flags & (constants.O_WRONLY | constants.O_RDWR))) throw fileError('EBADF', 'write');
  const start = explicit(position);
  const appends = file.flags & constants.O_APPEND;
  calling('write', () => {
    if (file.standard !== undefined) writeAll(file.standard, bytes);
    else using(files.writer(fd, appends ? undefined : (start ?? file.position)), (stream) => writeAll(stream, bytes));
  });
  if (start === undefined) file.position += bytes.length;
  return bytes.length;
}

/** The part of a buffer, and the position, that a call names. @param {unknown} buffer @param {any[]} args @returns {[Buffer, unknown]} */
function span(buffer, args) {
  if (!ArrayBuffer.isView(buffer))
    throw new ERR_INVALID_ARG_TYPE('buffer', ['Buffer', 'TypedArray', 'DataView'], buffer);
  const named =
    typeof args[0] === 'object' && args[0] ? args[0] : { offset: args[0], length: args[1], position: args[2] };
  const offset = named.offset ?? 0;
  const room = buffer.byteLength - offset;
  const length = named.length ?? room;
  if (offset < 0 || room < 0) throw new ERR_OUT_OF_RANGE('offset', `>= 0 && <= ${buffer.byteLength}`, offset);
  if (length < 0 || length > room) throw new ERR_OUT_OF_RANGE('length', `<= ${room}`, length);
  return [asBuffer(buffer).subarray(offset, offset + length), named.position];
}

/** @param {number} fd @param {unknown} buffer @param {unknown[]} args */
export const readSync = (fd, buffer, ...args) => readInto(fd, ...span(buffer, args));

/** @param {number} fd @param {unknown} data @param {any[]} args */
export const writeSync = (fd, data, ...args) =>
  typeof data === 'string' ? writeFrom(fd, toBytes(data, args[1]), args[0]) : writeFrom(fd, ...span(data, args));

/** @param {typeof readInto} transfer */
const vectored =
  (transfer) => (/** @type {number} */ fd, /** @type {Uint8Array[]} */ buffers, /** @type {unknown} */ position) => {
    const start = explicit(position);
    return buffers.reduce(
      (done, each) => done + transfer(fd, asBuffer(each), start === undefined ? start : start + done),
      0,
    );
  };

export const readvSync = vectored(readInto);
export const writevSync = vectored(writeFrom);

/** @param {number} fd */
export function fsyncSync(fd) {
  if (opened(fd, 'fsync').standard !== undefined) throw fileError('EINVAL', 'fsync');
  calling('fsync', () => files.sync(fd));
}

/** @param {number} fd */
export function ftruncateSync(fd, size = 0) {
  opened(fd, 'ftruncate');
  calling('ftruncate', () => files.truncate(fd, Math.max(0, size)));
}
