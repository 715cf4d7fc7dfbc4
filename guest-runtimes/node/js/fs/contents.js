// Whole files.

import * as files from 'guildhall:files';
import { Buffer } from 'node:buffer';
import { fileError } from '../errors.js';
import { CHUNK } from '../io.js';
import { absolute, calling, constants, toBytes, toOptions, toPath } from './arguments.js';
import { closeSync, fsyncSync, ftruncateSync, openSync, opened, readInto, writeFrom } from './descriptors.js';

/** @typedef {import('./arguments.js').Path} Path */

/** @template T @param {Path | number} file @param {string | number} flags @param {any} mode @param {(fd: number) => T} work */
function withFile(file, flags, mode, work) {
  if (typeof file === 'number') return work(file);
  const fd = openSync(file, flags, mode);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

/** @param {number} fd */
function readToEnd(fd) {
  const status = opened(fd, 'read').standard === undefined ? calling('fstat', () => files.fstat(fd)) : undefined;
  if (status?.format === constants.S_IFDIR) throw fileError('EISDIR', 'read');
  // One byte more than the file holds, so that one read also finds the end.
  let [buffer, length] = [Buffer.allocUnsafeSlow(status ? status.size + 1 : CHUNK), 0];
  for (let count; (count = readInto(fd, buffer.subarray(length))) > 0;) {
    length += count;
    if (length === buffer.length) buffer = Buffer.concat([buffer], Math.max(2 * length, CHUNK));
    else if (status?.format === constants.S_IFREG) break;
  }
  // Scripts take `.buffer` to be the file and no more.
  return Buffer.from(/** @type {ArrayBuffer} */ (buffer.buffer).transfer(length));
}

/** @param {Path | number} file @param {unknown} [options] @returns {string | Buffer} */
export function readFileSync(file, options) {
  const { encoding, flag } = toOptions(options);
  const bytes = withFile(file, flag ?? 'r', undefined, readToEnd);
  return encoding && encoding !== 'buffer' ? bytes.toString(encoding) : bytes;
}

/** @param {Path | number} file @param {unknown} data @param {unknown} [options] */
export function writeFileSync(file, data, options) {
  const { encoding, flag, flush, mode } = toOptions(options);
  const bytes = toBytes(data, encoding);
  withFile(file, flag ?? 'w', mode, (fd) => {
    writeFrom(fd, bytes);
    if (flush) fsyncSync(fd);
  });
}

/** @param {Path | number} file @param {unknown} data @param {unknown} [options] */
export function appendFileSync(file, data, options) {
  writeFileSync(file, data, { flag: 'a', ...toOptions(options) });
}

/** @param {Path | number} file @param {number} [size] */
export function truncateSync(file, size) {
  withFile(file, 'r+', undefined, (fd) => ftruncateSync(fd, size));
}

/** @param {Path} source @param {Path} destination */
export function copyFileSync(source, destination, mode = 0) {
  const [from, to] = [toPath(source, 'src'), toPath(destination, 'dest')];
  const copy = () => {
    // Read first, so that a file copied onto itself survives.
    const bytes = /** @type {Buffer} */ (readFileSync(from));
    const permissions = files.mode(absolute(from));
    withFile(to, mode & constants.COPYFILE_EXCL ? 'wx' : 'w', permissions, (fd) => {
      if (permissions !== undefined) files.set_mode(absolute(to), permissions);
      writeFrom(fd, bytes);
    });
  };
  calling('copyfile', copy, from, to);
}
