// Results as TAP or as a list, and the summary that decides the exit status.

import { uptime } from '../loop.js';
import process from '../process.js';
import { settings } from './tree.js';

/** @typedef {import('./tree.js').Result} Result */

/** Begins a line on which a child of `node --test` tells its parent a result. */
export const MARK = '\x1eresult ';

const CANCELLED = ['cancelledByParent', 'testTimeoutFailure'];

/** @param {string} text */
const escaped = (text) => text.replace(/[\\#]/g, '\\$&').replaceAll('\n', '\\n');

/** @param {string} by @param {string[]} lines */
const indented = (by, lines) => lines.flatMap((line) => line.split('\n')).map((line) => by + line);

/** @param {string} word @param {string | boolean | undefined} reason */
const directive = (word, reason) => (reason ? ` # ${word}${reason === true ? '' : ` ${escaped(`${reason}`)}`}` : '');

/** @param {Result} result @param {number} number @returns {string[]} */
function tap({ name, suite, duration, children, diagnostics, skip, todo, failure }, number) {
  const details = [`duration_ms: ${Number(duration.toFixed(6))}`, ...(suite ? ["type: 'suite'"] : [])];
  if (failure) {
    details.push(`failureType: '${failure.type}'`, 'error: |-', ...indented('  ', [failure.message]));
    if (failure.detail.includes('\n')) details.push('stack: |-', ...indented('  ', [failure.detail]));
  }
  const inner = [...children.flatMap((child, index) => tap(child, index + 1)), `1..${children.length}`];
  return [
    `# Subtest: ${escaped(name)}`,
    ...(children.length > 0 ? indented('    ', inner) : []),
    `${failure ? 'not ok' : 'ok'} ${number} - ${escaped(name)}${directive('SKIP', skip) || directive('TODO', todo)}`,
    ...indented('  ', ['---', ...details, '...']),
    ...diagnostics.map((line) => `# ${escaped(line)}`),
  ];
}

/** @param {Result} result @returns {string[]} */
function spec({ name, duration, children, diagnostics, skip, todo, failure }) {
  const symbol = skip ? '﹣' : failure ? '✖' : '✔';
  return [
    ...(children.length > 0 ? [`▶ ${name}`, ...indented('  ', children.flatMap(spec))] : []),
    `${symbol} ${name} (${Number(duration.toFixed(6))}ms)${directive('SKIP', skip) || directive('TODO', todo)}`,
    ...(failure && failure.type !== 'subtestsFailed' ? indented('  ', [failure.detail]) : []),
    ...diagnostics.map((line) => `ℹ ${line}`),
  ];
}

export class Report {
  #counts = { tests: 0, suites: 0, pass: 0, fail: 0, cancelled: 0, skipped: 0, todo: 0 };
  #number = 0;
  #failed = false;
  #child = process.env.NODE_TEST_CONTEXT === 'child';
  #tap = settings.reporter === 'tap';

  constructor() {
    // What the tests start is not a child of the runner.
    delete process.env.NODE_TEST_CONTEXT;
    if (this.#tap && !this.#child) this.#print(['TAP version 13']);
  }

  /** @param {string[]} lines */
  #print(lines) {
    process.stdout.write(`${lines.join('\n')}\n`);
  }

  /** @param {Result} result */
  #count({ suite, children, skip, todo, failure }) {
    children.forEach((child) => this.#count(child));
    this.#failed ||= Boolean(failure && !skip && !todo);
    if (suite) return void this.#counts.suites++;
    this.#counts.tests++;
    const failed = failure && (CANCELLED.includes(failure.type) ? 'cancelled' : 'fail');
    this.#counts[skip ? 'skipped' : todo ? 'todo' : (failed ?? 'pass')]++;
  }

  /** @param {Result} result */
  add(result) {
    this.#count(result);
    this.#print(this.#child ? [MARK + JSON.stringify(result)] : this.#tap ? tap(result, ++this.#number) : spec(result));
  }

  /** What a test file printed. @param {string} line */
  output(line) {
    this.#print([this.#tap ? `# ${escaped(line)}` : line]);
  }

  end() {
    if (this.#failed) process.exitCode = 1;
    if (this.#child) return;
    const totals = Object.entries({ ...this.#counts, duration_ms: Number(uptime().toFixed(6)) });
    const lines = totals.map(([name, count]) => `${this.#tap ? '#' : 'ℹ'} ${name} ${count}`);
    this.#print(this.#tap ? [`1..${this.#number}`, ...lines] : lines);
  }
}
