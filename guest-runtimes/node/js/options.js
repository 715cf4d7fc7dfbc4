// Node's command line.

/**
 * @typedef {object} Options
 * @property {Set<string>} flags by their long names
 * @property {Map<string, string[]>} values by their long names
 * @property {string[]} execArgv the options, as they were written
 * @property {string[]} rest the script and its arguments
 */

/** @type {Record<string, string>} */
const SHORT = {
  '-c': '--check',
  '-C': '--conditions',
  '-e': '--eval',
  '-h': '--help',
  '-p': '--print',
  '-r': '--require',
  '-v': '--version',
};

const FLAGS = ['--check', '--help', '--no-deprecation', '--print', '--test', '--test-only', '--version'];

const VALUED = [
  ...['--conditions', '--env-file', '--env-file-if-exists', '--eval', '--import', '--input-type', '--require'],
  ...['--test-concurrency', '--test-name-pattern', '--test-reporter', '--test-timeout'],
];

/** These tune V8, choose warnings, or turn on what is always on here. */
const HARMLESS =
  /^--(max[-_]|stack[-_]|trace-|disable-warning=|dns-result-order=|no-warnings$|enable-source-maps$|use-(system|openssl)-ca$|unhandled-rejections=(strict|throw)$|experimental-(modules|json-modules|fetch|detect-module|require-module|import-meta-resolve)$)/;

export const USAGE = `Usage: node [options] [script.js | -] [arguments]
       node --test [files or folders]

Options: ${[...FLAGS, ...VALUED].sort().join(' ')}
`;

/** A bad command line. */
export class UsageError extends Error {}

/** @param {string[]} args @returns {Options} */
export function parse(args) {
  const [flags, values, rest] = [
    new Set(),
    new Map(),
    args.flatMap((arg, at) => (arg === '-pe' && at === 0 ? ['-p', '-e'] : arg)),
  ];
  const all = [...rest];
  /** @param {string} name @param {string | undefined} value */
  const add = (name, value) => {
    if (value === undefined) throw new UsageError(`${name} requires an argument`);
    values.set(name, [...(values.get(name) ?? []), value]);
  };
  while (/^-./.test(rest[0] ?? '') && rest[0] !== '--') {
    const word = rest.shift() ?? '';
    const [, written, value] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    const name = SHORT[written] ?? written;
    if (VALUED.includes(name)) add(name, value ?? rest.shift());
    else if (FLAGS.includes(name)) flags.add(name);
    else if (!HARMLESS.test(word)) throw new UsageError(`bad option: ${word} (\`node --help\` lists this sandbox's)`);
    if (name === '--print' && (value ?? (rest.length > 0 && !/^-(-|[a-zA-Z]$)/.test(rest[0])))) {
      add('--eval', value ?? rest.shift());
    }
  }
  const execArgv = all.slice(0, all.length - rest.length);
  if (rest[0] === '--') rest.shift();
  return { flags, values, execArgv, rest };
}
