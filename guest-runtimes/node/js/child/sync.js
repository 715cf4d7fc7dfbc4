// `spawnSync`, `execFileSync` and `execSync`.

import { close, poll, read, write } from 'guildhall:handles';
import { status } from 'guildhall:process';
import { now } from 'guildhall:system';
import { Buffer } from 'node:buffer';
import { ERR_INVALID_ARG_VALUE } from '../errors.js';
import { toBytes } from '../fs/arguments.js';
import { readFileSync } from '../fs/contents.js';
import { writeFrom } from '../fs/descriptors.js';
import { CHUNK } from '../io.js';
import process, { signalName } from '../process.js';
import { MAX_BUFFER, failure, start, toCommand } from './start.js';

/** @typedef {import('./start.js').Command} Command */

/**
 * Feeds a child and collects its output until it ends. Returns why it must be stopped, if it must.
 * @param {Command} command @param {ReturnType<typeof start>} child @param {Uint8Array} input @param {Uint8Array[][]} chunks
 */
function converse({ routes, options }, { handle, pipes }, input, chunks) {
  const deadline = now() + (options.timeout || Infinity);
  const waiting = new Set([handle, ...pipes].filter((each) => each !== undefined));
  let room = options.maxBuffer ?? MAX_BUFFER;
  /** Each returns whether its stream has ended. @param {number} pipe */
  const feed = (pipe) => {
    try {
      input = input.subarray(write(pipe, input));
      return input.length === 0;
    } catch {
      // A child need not read its input.
      return true;
    }
  };
  /** @param {number} pipe @param {number} fd */
  const collect = (pipe, fd) => {
    const [bytes, route] = [read(pipe, CHUNK), routes[fd]];
    if (!bytes) return true;
    if (typeof route === 'number') writeFrom(route, bytes);
    else {
      chunks[fd].push(bytes);
      room -= bytes.length;
    }
    return false;
  };
  while (waiting.size > 0) {
    if (now() >= deadline) return 'ETIMEDOUT';
    for (const ready of poll([...waiting], Math.max(0, deadline - now()))) {
      const fd = pipes.indexOf(ready);
      if (!(fd < 0 || (fd === 0 ? feed(ready) : collect(ready, fd)))) continue;
      waiting.delete(ready);
      if (fd >= 0) close(ready);
    }
    if (room < 0) return 'ENOBUFS';
  }
}

/** @param {Command} command @returns {Record<string, any>} */
function run(command) {
  const { argv, routes, options } = command;
  const encoding = options.encoding === 'buffer' ? undefined : options.encoding;
  const stream = routes.find((route) => typeof route === 'object');
  if (stream) throw new ERR_INVALID_ARG_VALUE('stdio', stream);
  if (options.input != null) routes[0] = 'pipe';
  const given = typeof routes[0] === 'number' ? readFileSync(routes[0]) : (options.input ?? '');
  const input = toBytes(given, encoding, 'options.input');
  let child;
  try {
    child = start(command, 'spawnSync');
  } catch (error) {
    return { error, status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
  }
  /** @type {Uint8Array[][]} */
  const chunks = [[], [], []];
  let outcome;
  try {
    const stopped = converse(command, child, input, chunks);
    outcome = stopped
      ? {
          error: failure(stopped, 'spawnSync', argv),
          status: null,
          signal: signalName(options.killSignal ?? 'SIGTERM'),
        }
      : { status: status(child.handle), signal: null };
  } finally {
    for (const handle of [...child.pipes, child.handle]) if (handle !== undefined) close(handle);
  }
  const output = chunks.map((each, fd) => {
    if (fd === 0 || routes[fd] !== 'pipe') return null;
    return encoding ? Buffer.concat(each).toString(encoding) : Buffer.concat(each);
  });
  return { ...outcome, output, pid: child.pid, stdout: output[1], stderr: output[2] };
}

/** @param {string} file @param {unknown} [args] @param {unknown} [options] */
export const spawnSync = (file, args, options) => run(toCommand(file, args, options));

/** @param {Command} command @param {string} line */
function outputOf(command, line) {
  const result = run(command);
  if (!command.options.stdio && result.stderr?.length > 0) process.stderr.write(result.stderr);
  if (result.error) throw Object.assign(result.error, result);
  if (result.status === 0) return result.stdout;
  throw Object.assign(
    new Error(`Command failed: ${line}${result.stderr?.length > 0 ? `\n${result.stderr}` : ''}`),
    result,
  );
}

/** @param {string} file @param {unknown} [args] @param {unknown} [options] */
export const execFileSync = (file, args, options) =>
  outputOf(toCommand(file, args, options), [file, ...(Array.isArray(args) ? args : [])].join(' '));

/** @param {string} line @param {{ shell?: unknown }} [options] */
export const execSync = (line, options) =>
  outputOf(toCommand(line, [], { ...options, shell: options?.shell || true }), line);
