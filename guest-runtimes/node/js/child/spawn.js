// `spawn`, and the `ChildProcess` that it returns.

import { close } from 'guildhall:handles';
import { status } from 'guildhall:process';
import { missing } from 'guildhall:system';
import { EventEmitter } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { AbortError } from '../errors.js';
import { closeSync, openSync, opened, writeFrom } from '../fs/descriptors.js';
import { createReadStream } from '../fs/streams.js';
import { Input, Output } from '../io.js';
import { complete, tick, watchers } from '../loop.js';
import process, { children, signalName } from '../process.js';
import { clearTimeout, setTimeout } from '../timers.js';
import { start, toCommand } from './start.js';

/** @typedef {import('./start.js').Route} Route */

/** Passes a child's output on to a descriptor, which the script may close meanwhile. @param {Input} output @param {number} fd */
function relay(output, fd) {
  const { path, standard } = opened(fd, 'spawn');
  const own = standard ?? openSync(path, 'a');
  output.on('data', (bytes) => writeFrom(own, bytes));
  if (standard === undefined) output.on('close', () => closeSync(own));
}

export class ChildProcess extends EventEmitter {
  /** @type {number | undefined} */
  pid;
  /** @type {number | null} */
  exitCode = null;
  /** @type {string | null} */
  signalCode = null;
  killed = false;
  connected = false;
  /** @type {any[]} */
  stdio = [null, null, null];
  /** @type {number | undefined} */
  #handle;
  /** The exit, and each output, that `close` waits for. */
  #awaited = 1;
  /** @type {Input[]} */
  #relayed = [];
  #watcher = { referenced: true, run: () => this.#ended(status(this.#handle ?? -1) ?? null, null) };

  /** @param {import('./start.js').Command} command */
  constructor(command) {
    super();
    const { argv, routes, options } = command;
    this.spawnfile = argv[0];
    this.spawnargs = argv;
    let child;
    try {
      child = start(command, 'spawn');
    } catch (error) {
      this.#neverStarted(/** @type {any} */ (error), routes);
    }
    if (child) {
      this.#handle = child.handle;
      this.pid = child.pid;
      children.set(child.pid, (signal) => this.kill(signal));
      watchers.set(child.handle, this.#watcher);
      child.pipes.forEach((pipe, fd) => pipe === undefined || this.#connect(pipe, fd, routes[fd]));
      this.#limit(options);
      tick(() => this.emit('spawn'));
    }
    this.stdin = this.stdio[0];
    this.stdout = this.stdio[1];
    this.stderr = this.stdio[2];
  }

  /** @param {Error & { errno: number }} error @param {Route[]} routes */
  #neverStarted(error, routes) {
    const nothing = (/** @type {number} */ fd) =>
      fd ? Readable.from([]) : new Writable({ write: (_, __, done) => done() });
    this.stdio = routes.map((route, fd) => (route === 'pipe' ? nothing(fd) : null));
    tick(() => {
      this.exitCode = error.errno;
      this.emit('error', error);
      complete(() => this.#settle());
    });
  }

  /** @param {number} pipe @param {number} fd @param {Route} route */
  #connect(pipe, fd, route) {
    if (fd === 0) {
      const input = new Output(pipe);
      if (route === 'pipe') this.stdio[0] = input;
      else {
        const source = typeof route === 'number' ? createReadStream(opened(route, 'spawn').path) : route;
        /** @type {Readable} */ (source).pipe(input.on('error', () => {}));
      }
      return;
    }
    const output = new Input(pipe);
    this.#awaited++;
    output.on('close', () => this.#settle());
    if (route === 'pipe') return void (this.stdio[fd] = output);
    this.#relayed.push(output);
    if (typeof route === 'number') relay(output, route);
    else output.pipe(/** @type {NodeJS.WritableStream} */ (route), { end: false });
  }

  /** @param {Record<string, any>} options */
  #limit({ timeout, signal, killSignal }) {
    const timer = timeout > 0 && setTimeout(() => this.kill(killSignal), timeout);
    const abort = () =>
      this.kill(killSignal) && this.emit('error', new AbortError(undefined, { cause: signal.reason }));
    if (signal?.aborted) tick(abort);
    signal?.addEventListener('abort', abort, { once: true });
    this.once('exit', () => clearTimeout(timer));
  }

  /** Closing the handle kills the child. */
  #release() {
    if (this.#handle === undefined) return false;
    watchers.delete(this.#handle);
    close(this.#handle);
    children.delete(this.pid ?? 0);
    this.#handle = undefined;
    return true;
  }

  /** @param {number | null} code @param {string | null} signal */
  #ended(code, signal) {
    this.#release();
    [this.exitCode, this.signalCode] = [code, signal];
    this.stdin?.destroy();
    this.emit('exit', code, signal);
    // Output that no one reads would hold back `close` for ever.
    tick(() => this.stdio.slice(1).forEach((output) => output?.readableFlowing === null && output.resume()));
    this.#settle();
  }

  #settle() {
    if (--this.#awaited === 0) this.emit('close', this.exitCode, this.signalCode);
  }

  /** Every signal ends the child: it cannot catch one. @param {string | number} signal */
  kill(signal = 'SIGTERM') {
    if (signal === 0) return this.#handle !== undefined;
    const name = signalName(signal);
    if (!this.#release()) return false;
    complete(() => this.#ended(null, name));
    return (this.killed = true);
  }

  ref() {
    this.#watcher.referenced = true;
    for (const output of this.#relayed) output.ref();
  }

  unref() {
    this.#watcher.referenced = false;
    for (const output of this.#relayed) output.unref();
    process.once('exit', () => {
      if (this.#handle !== undefined && status(this.#handle) === undefined) missing('a child that outlives its parent');
    });
  }
}

/** @param {string} file @param {unknown} [args] @param {unknown} [options] */
export const spawn = (file, args, options) => new ChildProcess(toCommand(file, args, options));
