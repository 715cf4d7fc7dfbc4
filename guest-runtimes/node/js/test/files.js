// `node --test`: finds test files, and runs each in a process of its own.

import { now } from 'guildhall:system';
import { basename, join, resolve } from 'node:path';
import { spawnSync } from '../child/sync.js';
import { readdirSync } from '../fs/folders.js';
import { formatOf } from '../fs/status.js';
import process from '../process.js';
import { MARK, Report } from './report.js';

const SCRIPT = /\.[cm]?js$/;
const TEST = /^(test|test-.+|.+[._-]test)\.[cm]?js$/;

/** In a folder called `test`, every script is one. @param {string} folder @returns {string[]} */
function search(folder, all = false) {
  const pattern = all || basename(folder) === 'test' ? SCRIPT : TEST;
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    if (formatOf(path) === 'folder') return name === 'node_modules' ? [] : search(path, pattern === SCRIPT);
    return pattern.test(name) ? [path] : [];
  });
}

/** @param {string} file @param {Report} report */
function runFile(file, report) {
  const started = now();
  const args = [...process.execArgv.filter((/** @type {string} */ arg) => arg !== '--test'), file];
  const env = { ...process.env, NODE_TEST_CONTEXT: 'child' };
  const { status, stdout, stderr, error } = spawnSync(process.execPath, args, {
    env,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (error) throw error;
  const results = [];
  for (const line of `${stdout}\n${stderr}`.split('\n')) {
    const [output, result] = line.split(MARK);
    if (output) report.output(output);
    if (!result) continue;
    results.push(JSON.parse(result));
    report.add(results.at(-1));
  }
  // A file that declares no tests is one, and so is a failure that its tests do not explain.
  if (results.length > 0 && (status === 0 || results.some((result) => result.failure))) return;
  const message = `test failed with exit status ${status}`;
  const failure = status === 0 ? undefined : { type: 'testCodeFailure', message, detail: message };
  report.add({ name: file, suite: false, duration: now() - started, children: [], diagnostics: [], failure });
}

/** @param {string[]} names */
export function runFiles(names) {
  const paths = (names.length > 0 ? names : ['.']).map((name) => resolve(name));
  const absent = paths.find((path) => !formatOf(path));
  if (absent) {
    process.stderr.write(`Could not find '${absent}'\n`);
    process.exit(1);
  }
  const report = new Report();
  const files = paths.flatMap((path) => (formatOf(path) === 'folder' ? search(path) : [path]));
  for (const file of new Set(files.sort())) runFile(file, report);
  report.end();
}
