// `import`. QuickJS links and runs ES modules, and asks here what a name means and what its source is.
//
// A module's name is its URL. Built-in, CommonJS and JSON modules get a generated one that
// re-exports their value.

import { check, promise_state, run_module, set_hook } from 'guildhall:engine';
import { Buffer } from 'node:buffer';
import { dirname, resolve as absolute } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { coded } from '../errors.js';
import { formatOf } from '../fs/status.js';
import { builtin, builtinNames, isBuiltin, register } from './builtins.js';
import { Module, isModule } from './commonjs.js';
import { isPath, locate, reportAbsent } from './resolve.js';
import { readSource } from './syntax.js';

/** @type {Map<string, object>} What generated modules find in their `import.meta`. */
const handed = new Map();
/** @type {(() => void)[]} */
const refreshers = [];
/** Whether imports stand for nothing, because only syntax is being checked. */
let checking = false;
let generated = 0;

/** @param {string} importer a URL, a path, or a name such as `[eval]` */
const pathOf = (importer) => (importer.startsWith('file:') ? fileURLToPath(importer) : absolute(importer));

/** @param {string} name @param {string} importer */
function resolve(name, importer) {
  if (checking) return 'data:text/javascript,';
  if (name.startsWith('data:') || name.startsWith('node:')) return name;
  if (isBuiltin(name)) return `node:${name}`;
  if (/^(?!file:)[a-z]+:/.test(name)) {
    throw coded('ERR_UNSUPPORTED_ESM_URL_SCHEME', `Only file, data and node URLs can be imported. Received '${name}'`);
  }
  const from = pathOf(importer);
  const url = isPath(name) || name.startsWith('file:') ? new URL(name, pathToFileURL(from)) : undefined;
  const wanted = url ? fileURLToPath(url) : name;
  const file = locate(wanted, dirname(from), 'import');
  if (file) return pathToFileURL(file).href + (url ? url.search + url.hash : '');
  if (url && formatOf(wanted) === 'folder') {
    const message = `Directory import '${wanted}' is not supported resolving ES modules imported from ${from}`;
    throw coded('ERR_UNSUPPORTED_DIR_IMPORT', message);
  }
  reportAbsent(wanted, from);
  throw coded('ERR_MODULE_NOT_FOUND', `Cannot find ${url ? 'module' : 'package'} '${wanted}' imported from ${from}`);
}

/** The source of a module whose exports are `value` and its properties. @param {string} url @param {any} value @param {string[]} names */
function facade(url, value, names) {
  handed.set(url, {
    value,
    onRefresh: (/** @type {() => void} */ refresh) => url.startsWith('node:') && refreshers.push(refresh),
  });
  const quoted = names.filter((name) => name !== 'default' && name.isWellFormed()).map((name) => JSON.stringify(name));
  return `const { value, onRefresh } = import.meta;
    export default value;
    ${quoted.map((name, n) => `let $${n}; export { $${n} as ${name} };`).join('')}
    function refresh() { ${quoted.map((name, n) => `try { $${n} = value[${name}]; } catch {}`).join('')} }
    refresh();
    onRefresh(refresh);`;
}

/** @param {string} url */
function load(url) {
  if (url.startsWith('node:')) {
    const value = builtin(url);
    const names = Object.getOwnPropertyNames(value).filter((name) => typeof value !== 'function' || !(name in Object));
    return facade(url, value, names);
  }
  if (url.startsWith('data:')) {
    const [, type, data] = /^data:([^,]*),(.*)$/s.exec(url) ?? [];
    const text = type.endsWith(';base64') ? `${Buffer.from(data, 'base64')}` : decodeURIComponent(data);
    return type.startsWith('application/json') ? facade(url, JSON.parse(text), []) : text;
  }
  const file = fileURLToPath(url);
  if (isModule(file)) return readSource(file);
  // Only running a CommonJS module tells its names, so it runs before the ES modules beside it.
  const value = Module._load(file);
  return facade(url, value, file.endsWith('.json') || Object(value) !== value ? [] : Object.keys(value));
}

/** Fills in `import.meta`. @param {string} url @param {object} meta */
function describe(url, meta) {
  const filename = url.startsWith('file:') && fileURLToPath(url);
  /** @param {string} name */
  const find = (name) => (isPath(name) ? new URL(name, url).href : resolve(name, url));
  Object.assign(
    meta,
    handed.get(url) ?? { ...(filename && { dirname: dirname(filename), filename }), resolve: find, url },
  );
  handed.delete(url);
}

/** Imports `name` at once, as far as the first top-level `await`. @param {string} name */
export function startImport(name) {
  const result = { namespace: /** @type {any} */ (undefined) };
  const url = `node:import/${++generated}`;
  handed.set(url, { result });
  const source = `import * as all from ${JSON.stringify(name)}; import.meta.result.namespace = all;`;
  return { result, done: run_module(url, source) };
}

/** `require` of an ES module. @param {string} file */
export function importNow(file) {
  const { result, done } = startImport(pathToFileURL(file).href);
  const [state, error] = promise_state(done);
  if (state === 0) {
    throw coded('ERR_REQUIRE_ASYNC_MODULE', `require() cannot be used on an ESM graph with top-level await: ${file}`);
  }
  done.catch(() => {});
  if (state === 2) throw error;
  const { namespace } = result;
  if ('module.exports' in namespace) return namespace['module.exports'];
  // Transpiled importers look for this mark before they use `default`.
  return 'default' in namespace ? Object.create(null, { ...live(namespace), __esModule: { value: true } }) : namespace;
}

/** @param {Record<string, unknown>} namespace */
const live = (namespace) =>
  Object.fromEntries(Object.keys(namespace).map((name) => [name, { enumerable: true, get: () => namespace[name] }]));

/** @param {string} name @param {string} source */
export function checkModule(name, source) {
  checking = true;
  try {
    check(name, source, true);
  } finally {
    checking = false;
  }
}

/** Makes the built-in modules' named exports follow changes to their objects. */
export function refreshBuiltins() {
  for (const refresh of refreshers) refresh();
}

export async function install() {
  register('module', Module);
  set_hook('resolve', resolve);
  set_hook('load', load);
  set_hook('describe', describe);
  // `process` is left out, because some of its exports are not known until it runs.
  for (const name of builtinNames.filter((name) => name !== 'process')) await import(`node:${name}`);
}
