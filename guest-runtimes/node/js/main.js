// From the command line to the exit status.

import { promise_state, set_hook } from 'guildhall:engine';
import { argv } from 'guildhall:system';
import path from 'node:path';
import { loadEnvFile } from './environment.js';
import { readFileSync } from './fs/contents.js';
import { existsSync } from './fs/status.js';
import * as loop from './loop.js';
import { checkFile, checkSource, preload, runFile, runSource } from './modules/entry.js';
import { install } from './modules/esm.js';
import { conditions } from './modules/packages.js';
import { USAGE, UsageError, parse } from './options.js';
import process, { adopt } from './process.js';
import { runFiles } from './test/files.js';
import { settings } from './test/tree.js';
import { uncaught } from './uncaught.js';

/** Node's exit statuses. */
const [BAD_USAGE, UNSETTLED_AWAIT] = [9, 13];

/** @param {import('./options.js').Options} options */
function configure({ flags, values, execArgv }) {
  process.execArgv = execArgv;
  process.noDeprecation = flags.has('--no-deprecation');
  conditions.push(...(values.get('--conditions') ?? []));
  const required = values.get('--env-file') ?? [];
  const absent = required.find((file) => !existsSync(file));
  if (absent) throw new UsageError(`${absent}: not found`);
  const files = [...required, ...(values.get('--env-file-if-exists') ?? []).filter(existsSync)];
  // The last file wins.
  for (const file of files.reverse()) loadEnvFile(file);
  settings.only = flags.has('--test-only');
  settings.patterns = values.get('--test-name-pattern') ?? [];
  settings.timeout = Number(values.get('--test-timeout')?.at(-1) ?? Infinity);
  settings.reporter = values.get('--test-reporter')?.at(-1) ?? 'tap';
  if (!['tap', 'spec'].includes(settings.reporter)) throw new UsageError('the test reporters here are tap and spec');
}

/**
 * Runs what the command line names. The result is a promise if that is an ES module.
 * @param {import('./options.js').Options} options @returns {unknown}
 */
function start({ flags, values, rest }) {
  if (flags.has('--version')) return process.stdout.write(`${process.version}\n`);
  if (flags.has('--help')) return process.stdout.write(USAGE);
  if (flags.has('--test')) return runFiles(rest);
  const code = values.get('--eval')?.at(-1);
  const file = code === undefined && rest.length > 0 && rest[0] !== '-' ? path.resolve(rest[0]) : undefined;
  process.argv = [process.execPath, ...(file ? [file, ...rest.slice(1)] : rest)];
  const type = values.get('--input-type')?.at(-1);
  if (flags.has('--check')) return file ? checkFile(file) : checkSource('[stdin]', `${readFileSync(0)}`, type);
  return preload(values.get('--require') ?? [], values.get('--import') ?? [], () => {
    if (file) return runFile(file);
    const name = code === undefined ? '[stdin]' : '[eval]';
    return runSource(name, code ?? `${readFileSync(0)}`, type, flags.has('--print'));
  });
}

function main() {
  loop.startClock();
  adopt();
  /** @type {unknown} */
  let started;
  loop.dispatch(() => {
    try {
      const options = parse([...(process.env.NODE_OPTIONS?.match(/\S+/g) ?? []), ...argv().slice(1)]);
      configure(options);
      started = start(options);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      process.stderr.write(`node: ${error.message}\n`);
      process.exit(BAD_USAGE);
    }
    if (started instanceof Promise) started.catch((error) => uncaught(error));
  });
  do {
    loop.run();
    loop.dispatch(() => process.emit('beforeExit', Number(process.exitCode ?? 0)));
  } while (loop.alive());
  if (started instanceof Promise && promise_state(started)[0] === 0) process.exitCode ??= UNSETTLED_AWAIT;
  loop.dispatch(() => process.exit());
  // Only a listener to `exit` that threw, and was forgiven, gets this far.
  process.exit();
}

/** The last step before the snapshot. From here on, imports are the script's. */
export async function prepare() {
  await install();
  set_hook('main', main);
}
