// What becomes of an exception or a rejection that no one handles, and of a warning.

import { Buffer } from 'node:buffer';
import { fileURLToPath } from 'node:url';
import { inspect, types } from 'node:util';
import { coded } from './errors.js';
import { readFileSync } from './fs/contents.js';
import { writeAll } from './io.js';
import { handlers } from './loop.js';
import process from './process.js';

/** Node's exit status when the handler of uncaught exceptions throws one. */
const HANDLER_FAILED = 7;
const LONGEST_EXCERPT = 500;

/** The line of the script's own that the error came from, with a caret. @param {any} error */
function excerpt(error) {
  const [, file, line, column] = /^ +at (?:.*? \()?((?:file:\/\/)?\/.*):(\d+):(\d+)\)?$/m.exec(error?.stack) ?? [];
  try {
    const text = `${readFileSync(file.startsWith('/') ? file : fileURLToPath(file))}`.split('\n')[Number(line) - 1];
    const indent = text.slice(0, Number(column) - 1).replace(/[^\t]/g, ' ');
    return text.length > LONGEST_EXCERPT ? '' : `${file}:${line}\n${text}\n${indent}^\n\n`;
  } catch {
    return '';
  }
}

/** @param {unknown} error @param {number} status */
function die(error, status) {
  try {
    if (!process._exiting && status !== HANDLER_FAILED) {
      process._exiting = true;
      process.emit('exit', (process.exitCode = status));
      status = Number(process.exitCode ?? status);
    }
  } catch {
    // The first error is the one to report.
  }
  try {
    const text = typeof error === 'string' ? error : inspect(error);
    writeAll(2, Buffer.from(`${excerpt(error)}${text}\n\nNode.js ${process.version}\n`));
  } finally {
    process.reallyExit(status);
  }
}

/** @param {unknown} error */
export function uncaught(error, origin = 'uncaughtException') {
  try {
    process.emit('uncaughtExceptionMonitor', error, origin);
    if (process.emit('uncaughtException', error, origin)) return;
  } catch (second) {
    die(second, HANDLER_FAILED);
  }
  die(error, 1);
}

handlers.exception = uncaught;

handlers.rejection = (reason, promise) => {
  if (process.emit('unhandledRejection', reason, promise)) return;
  const message = `A promise was rejected with the reason "${inspect(reason)}", and nothing handled it.`;
  uncaught(types.isNativeError(reason) ? reason : coded('ERR_UNHANDLED_REJECTION', message), 'unhandledRejection');
};

process.on('warning', (/** @type {Error & { code?: string }} */ { code, name, message }) => {
  if (process.env.NODE_NO_WARNINGS === '1' || process.execArgv.includes('--no-warnings')) return;
  process.stderr.write(`(node:${process.pid}) ${code ? `[${code}] ` : ''}${name}: ${message}\n`);
});
