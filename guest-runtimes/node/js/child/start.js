// What `spawn` and `spawnSync` share: their arguments, and the start of the command.

import { spawn } from 'guildhall:process';
import { resolve } from 'node:path';
import { validateString } from 'skeleton:internal/validators';
import { ERR_INVALID_ARG_TYPE, ERR_INVALID_ARG_VALUE, codeOf, systemError, unavailable } from '../errors.js';
import { toPath } from '../fs/arguments.js';
import { formatOf } from '../fs/status.js';
import process from '../process.js';

/**
 * @typedef {'pipe' | 'inherit' | 'ignore' | number | NodeJS.ReadWriteStream} Route a number is one of our descriptors
 * @typedef {{ argv: string[], routes: Route[], options: Record<string, any> }} Command
 */

export const MAX_BUFFER = 1 << 20;

let started = 0;

/** @param {any} given @param {number} fd @returns {Route} */
function route(given, fd) {
  const value = given?.fd ?? given ?? 'pipe';
  if (value === fd) return 'inherit';
  if (value === 'overlapped') return 'pipe';
  if (typeof value !== 'string' || ['pipe', 'inherit', 'ignore'].includes(value)) return /** @type {Route} */ (value);
  throw new ERR_INVALID_ARG_VALUE('stdio', value);
}

/** @param {string} file @param {any} args @param {any} options @returns {Command} */
export function toCommand(file, args, options) {
  validateString(file, 'file');
  if (file === '') throw new ERR_INVALID_ARG_VALUE('file', file, 'cannot be empty');
  if (args != null && typeof args !== 'object') throw new ERR_INVALID_ARG_TYPE('args', 'object', args);
  if (args && !Array.isArray(args)) [args, options] = [[], args];
  options = { ...options };
  let argv = [file, ...(args ?? [])].map((word) => `${word}`.toWellFormed());
  if (options.shell) argv = [typeof options.shell === 'string' ? options.shell : '/bin/sh', '-c', argv.join(' ')];
  const stdio = Array.isArray(options.stdio) ? options.stdio : Array(3).fill(options.stdio);
  if (stdio.includes('ipc') || stdio.slice(3).some((/** @type {unknown} */ each) => each && each !== 'ignore')) {
    throw unavailable(
      'child_process IPC',
      'A child has only stdin, stdout and stderr: use spawn, and talk over those.',
    );
  }
  return { argv, options, routes: [0, 1, 2].map((fd) => route(stdio[fd], fd)) };
}

/** Whatever is not inherited or ignored comes through a pipe. @param {Command} command @param {string} syscall */
export function start({ argv, routes, options }, syscall) {
  const cwd = resolve(options.cwd ? toPath(options.cwd, 'options.cwd') : '.');
  const variables = Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined);
  const modes = routes.map((each) => (each === 'inherit' || each === 'ignore' ? each : 'pipe'));
  try {
    if (formatOf(cwd) !== 'folder') throw systemError('ENOENT', 'chdir');
    const [handle, ...pipes] = spawn(
      argv,
      cwd,
      variables.map(([name, value]) => [name, `${value}`]),
      modes,
    );
    return { handle, pipes, pid: process.pid + ++started };
  } catch (error) {
    throw failure(codeOf(error), syscall, argv);
  }
}

/** @param {string} code @param {string} syscall @param {string[]} argv */
export const failure = (code, syscall, [path, ...spawnargs]) =>
  Object.assign(systemError(code, `${syscall} ${path}`), { path, spawnargs });
