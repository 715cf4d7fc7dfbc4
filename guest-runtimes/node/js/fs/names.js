// Names of files: links, renames, real paths, and the working directory.

import * as files from 'guildhall:files';
import { dirname, resolve } from 'node:path';
import { fileError } from '../errors.js';
import { place } from '../process.js';
import { absolute, at, calling, constants, encoded, toPath } from './arguments.js';

/** @typedef {import('./arguments.js').Path} Path */

/** As many as Linux follows. */
const MOST_LINKS = 40;

/** @param {'rename' | 'link'} syscall */
const between = (syscall) => (/** @type {Path} */ source, /** @type {Path} */ destination) => {
  const [from, to] = [toPath(source, 'oldPath'), toPath(destination, 'newPath')];
  if (from === '' || to === '') throw fileError('ENOENT', syscall, from, to);
  calling(syscall, () => files[syscall](absolute(from), absolute(to)), from, to);
};

export const renameSync = between('rename');
export const linkSync = between('link');

/** @param {Path} target @param {Path} path */
export function symlinkSync(target, path) {
  const [from, to] = [toPath(target, 'target'), toPath(path)];
  calling('symlink', () => files.symlink(from, absolute(to)), from, to);
}

/** @param {Path} path @param {unknown} [options] */
export const readlinkSync = (path, options) => encoded(at('readlink', path, files.readlink), options);

/** @param {Path} path */
export const unlinkSync = (path) => at('unlink', path, files.unlink);

/** @param {Path} path @param {unknown} [options] */
export function realpathSync(path, options) {
  const rest = resolve(toPath(path)).split('/');
  let [real, links] = ['/', 0];
  for (let part; (part = rest.shift()) !== undefined;) {
    if (part === '' || part === '.') continue;
    const next = part === '..' ? dirname(real) : `${real === '/' ? '' : real}/${part}`;
    if (at('lstat', next, (name) => files.stat(name, false)).format !== constants.S_IFLNK) {
      real = next;
      continue;
    }
    if (++links > MOST_LINKS) throw fileError('ELOOP', 'stat', next);
    const target = at('readlink', next, files.readlink);
    if (target.startsWith('/')) real = '/';
    rest.unshift(...target.split('/'));
  }
  return encoded(real, options);
}
realpathSync.native = realpathSync;

/** @param {string} folder */
export function chdir(folder) {
  const enter = () => {
    if (files.stat(absolute(toPath(folder, 'directory')), true).format !== constants.S_IFDIR)
      throw fileError('ENOTDIR', 'chdir');
    place.cwd = `${realpathSync(folder)}`;
  };
  calling('chdir', enter, place.cwd, folder);
}
