// `process.stdin`, `stdout` and `stderr`, and `node:tty`. None is ever a terminal.

import { Buffer } from 'node:buffer';
import { Writable } from 'node:stream';
import { codeOf, lacking, systemError } from './errors.js';
import { Input, writeAll } from './io.js';
import { tick } from './loop.js';

/** Writes block, as Node's do to files and pipes, so `process.exit` loses nothing. */
class StandardOutput extends Writable {
  _isStdio = true;

  /** @param {number} fd */
  constructor(fd) {
    super({ autoDestroy: false });
    this.fd = fd;
  }

  /** @param {any} chunk @param {any} [encoding] @param {any} [callback] */
  write(chunk, encoding, callback) {
    // The usual call has no use for the stream's queue, which costs more than the write.
    if (typeof chunk === 'string' && !encoding && !callback && this.writable && !this.writableCorked) {
      try {
        writeAll(this.fd, Buffer.from(chunk));
        return true;
      } catch {
        // The stream fails in the same way, and reports it.
      }
    }
    return super.write(chunk, encoding, callback);
  }

  /** @param {Buffer} chunk @param {string} _ @param {(error?: Error) => void} done */
  _write(chunk, _, done) {
    try {
      writeAll(this.fd, chunk);
    } catch (error) {
      return done(systemError(codeOf(error), 'write'));
    }
    done();
  }

  /** A pipeline ends or destroys its streams, and the script goes on printing. @param {any[]} args */
  end(...args) {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    if (args[0] != null) this.write(args[0], args[1]);
    if (callback) this.once('finish', callback);
    tick(() => this.emit('finish'));
    return this;
  }

  destroy() {
    return this;
  }
}

export const stdin = Object.assign(new Input(0), { fd: 0 });
export const stdout = new StandardOutput(1);
export const stderr = new StandardOutput(2);

export const tty = {
  isatty: () => false,
  ...lacking('tty', 'ReadStream WriteStream', 'There is no terminal: use process.stdin and process.stdout.'),
};
