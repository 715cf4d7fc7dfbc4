// `node:readline` and `node:readline/promises`, as they behave without a terminal.

import { EventEmitter } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { promisify } from 'node:util';
import { AbortError, coded, lacking } from './errors.js';
import { tick } from './loop.js';

/** Lines that wait for a `for await` before the input is paused. */
const BACKLOG = 1024;

class Interface extends EventEmitter {
  line = '';
  terminal = false;
  paused = false;
  closed = false;
  #prompt;
  #decoder = new StringDecoder('utf8');
  #partial = '';
  #afterReturn = false;
  /** @type {((line: string) => void) | undefined} */
  #answer;
  #detach;

  /** @param {any} input @param {any} [output] */
  constructor(input, output) {
    super();
    const options = input?.input ? input : { input, output };
    this.input = options.input;
    this.output = options.output;
    this.#prompt = options.prompt ?? '> ';
    const listeners = Object.entries({
      data: (/** @type {Buffer} */ chunk) => this.write(chunk),
      error: (/** @type {Error} */ error) => this.emit('error', error),
      end: () => {
        if (this.#partial) this.emit('line', this.#partial);
        this.close();
      },
    });
    for (const [event, listener] of listeners) this.input.on(event, listener);
    this.#detach = () => listeners.forEach(([event, listener]) => this.input.removeListener(event, listener));
    options.signal?.addEventListener('abort', () => this.close(), { once: true });
    this.input.resume();
  }

  /** Takes `chunk` as input. @param {string | Buffer} chunk */
  write(chunk) {
    let text = typeof chunk === 'string' ? chunk : this.#decoder.write(chunk);
    if (text === '') return;
    if (this.#afterReturn && text.startsWith('\n')) text = text.slice(1);
    this.#afterReturn = text.endsWith('\r');
    const lines = text.split(text.includes('\r') ? /\r\n|\n|\r/ : '\n');
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? '';
    for (const line of lines) {
      const answer = this.#answer;
      this.#answer = undefined;
      if (answer) answer(line);
      else this.emit('line', line);
    }
  }

  /** @param {string} query @param {any} options @param {(line: string) => void} [callback] */
  question(query, options, callback = options) {
    if (this.closed) throw coded('ERR_USE_AFTER_CLOSE', 'readline was closed');
    options?.signal?.addEventListener('abort', () => (this.#answer = undefined), { once: true });
    this.#answer ??= callback;
    this.resume().output?.write(query);
  }

  prompt() {
    this.resume().output?.write(this.#prompt);
  }

  /** @param {string} prompt */
  setPrompt(prompt) {
    this.#prompt = prompt;
  }

  getPrompt() {
    return this.#prompt;
  }

  pause() {
    if (!this.paused) {
      this.input.pause();
      this.paused = true;
      this.emit('pause');
    }
    return this;
  }

  resume() {
    if (this.paused) {
      this.input.resume();
      this.paused = false;
      this.emit('resume');
    }
    return this;
  }

  close() {
    if (this.closed) return;
    this.pause().closed = true;
    this.#detach();
    this.emit('close');
  }

  [Symbol.asyncIterator]() {
    /** @type {string[]} */
    let lines = [];
    /** @type {Error | undefined} */
    let failure;
    let wake = () => {};
    this.on('line', (line) => {
      if (lines.push(line) > BACKLOG) this.pause();
      wake();
    });
    this.on('close', () => wake());
    this.on('error', (error) => {
      failure = error;
      wake();
    });
    return async function* (/** @type {Interface} */ reader) {
      for (;;) {
        const batch = lines;
        lines = [];
        for (const line of batch) yield line;
        if (lines.length > 0) continue;
        if (failure) throw failure;
        if (reader.closed) return;
        reader.resume();
        await new Promise((resolve) => (wake = () => resolve(undefined)));
      }
    }.call(undefined, this);
  }
}

/** @this {Interface} @param {string} query @param {{ signal?: AbortSignal }} options @returns {Promise<string>} */
function ask(query, options = {}) {
  return new Promise((resolve, reject) => {
    options.signal?.addEventListener('abort', () => reject(new AbortError()), { once: true });
    Interface.prototype.question.call(this, query, options, resolve);
  });
}
Object.defineProperty(Interface.prototype.question, promisify.custom, { value: ask });

class PromisingInterface extends Interface {
  /** @param {string} query @param {{ signal?: AbortSignal }} [options] */
  question(query, options) {
    return ask.call(this, query, options);
  }
}

/** A function that writes an escape sequence, and then calls back. @param {(...args: any[]) => string} sequence */
const control =
  (sequence) =>
  (/** @type {any} */ stream, /** @type {any[]} */ ...args) => {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    if (stream) return stream.write(sequence(...args), callback);
    if (callback) tick(callback);
    return true;
  };

/** @param {number} distance @param {string} back @param {string} forth */
const move = (distance, back, forth) => (distance ? `\x1b[${Math.abs(distance)}${distance < 0 ? back : forth}` : '');

export const readlinePromises = {
  Interface: PromisingInterface,
  /** @param {unknown} input @param {unknown} [output] */
  createInterface: (input, output) => new PromisingInterface(input, output),
};

export const readline = {
  Interface,
  /** @param {unknown} input @param {unknown} [output] */
  createInterface: (input, output) => new Interface(input, output),
  clearLine: control((direction) => `\x1b[${direction < 0 ? 1 : direction > 0 ? 0 : 2}K`),
  clearScreenDown: control(() => '\x1b[0J'),
  cursorTo: control((x, y) => (typeof y === 'number' ? `\x1b[${y + 1};${x + 1}H` : `\x1b[${x + 1}G`)),
  moveCursor: control((x, y) => move(x, 'D', 'C') + move(y, 'A', 'B')),
  ...lacking('readline', 'emitKeypressEvents', 'There is no terminal: read whole lines.'),
  promises: readlinePromises,
};
