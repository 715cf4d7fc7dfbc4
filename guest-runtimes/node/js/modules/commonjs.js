// `require`, and `node:module`.

import { run_script } from 'guildhall:engine';
import { dirname, extname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { validateString } from 'skeleton:internal/validators';
import { coded, lacking, unavailable } from '../errors.js';
import process from '../process.js';
import { builtin, builtinNames, isBuiltin } from './builtins.js';
import { importNow, refreshBuiltins } from './esm.js';
import { readJson } from './packages.js';
import { extensions, isPath, locate, reportAbsent, searchPaths } from './resolve.js';
import { declaredType, mayBeModule, readSource, wrap } from './syntax.js';

/** @type {Map<string, string>} */
const resolved = new Map();

export class Module {
  /** @type {Record<string, Module>} */
  static _cache = Object.create(null);
  static _extensions = extensions;
  static _nodeModulePaths = searchPaths;
  static builtinModules = builtinNames;
  static isBuiltin = isBuiltin;
  static Module = Module;
  static wrap = wrap;
  static syncBuiltinESMExports = () => refreshBuiltins();
  static register = lacking('module', 'register', 'Import plain JavaScript, which needs no loader.').register;

  #parent;

  /** @param {Module | null} [parent] */
  constructor(id = '', parent) {
    this.id = id;
    this.path = dirname(id);
    /** @type {any} */
    this.exports = {};
    this.filename = id;
    this.loaded = false;
    /** @type {Module[]} */
    this.children = [];
    this.paths = searchPaths(resolve(this.path));
    this.#parent = parent;
    parent?.children.push(this);
  }

  get parent() {
    return this.#parent;
  }

  /** @param {string | URL} file */
  static createRequire(file) {
    const path = /^file:/.test(`${file}`) ? fileURLToPath(file) : `${file}`;
    return makeRequire(new Module(path.endsWith('/') ? `${path}noop.js` : path));
  }

  /** @param {string} name @param {Module | null} [parent] @param {boolean} [_main] @param {{ paths?: string[] }} [options] */
  static _resolveFilename(name, parent, _main, options) {
    if (isBuiltin(name)) return name;
    const folder = resolve(parent?.path ?? '.');
    const key = `${folder}\0${name}`;
    const file = options?.paths
      ? options.paths.map((each) => locate(name, resolve(each), 'require')).find(Boolean)
      : (resolved.get(key) ?? locate(name, folder, 'require', parent?.paths));
    if (file) {
      if (!options?.paths) resolved.set(key, file);
      return file;
    }
    reportAbsent(name, folder);
    const requireStack = [];
    for (let each = parent; each; each = each.parent) requireStack.push(each.filename);
    const stack = requireStack.length > 0 ? `\nRequire stack:\n- ${requireStack.join('\n- ')}` : '';
    throw Object.assign(new Error(`Cannot find module '${name}'${stack}`), { code: 'MODULE_NOT_FOUND', requireStack });
  }

  /** @param {string} name @param {Module | null} [parent] */
  static _load(name, parent, main = false) {
    if (name.startsWith('node:')) return builtin(name);
    const file = Module._resolveFilename(name, parent, main);
    if (Module._cache[file]) return Module._cache[file].exports;
    if (isBuiltin(file)) return builtin(file);
    const module = (Module._cache[file] = new Module(file, parent));
    if (main) process.mainModule = Object.assign(module, { id: '.' });
    try {
      module.load(file);
    } finally {
      if (!module.loaded) delete Module._cache[file];
    }
    return module.exports;
  }

  /** @param {string} file */
  load(file) {
    (extensions[extname(file)] ?? extensions['.js'])(this, file);
    this.loaded = true;
  }

  /** @param {string} name */
  require(name) {
    validateString(name, 'id');
    if (name === '')
      throw coded('ERR_INVALID_ARG_VALUE', "The argument 'id' must be a non-empty string. Received ''", TypeError);
    return Module._load(name, this);
  }

  /** @param {string} source @param {string} file */
  _compile(source, file) {
    const body = compiled.get(file) ?? compile(source, file);
    compiled.delete(file);
    if (!body) this.exports = importNow(file);
    else return body.call(this.exports, this.exports, makeRequire(this), this, file, dirname(file));
  }
}

/** @type {Map<string, Function>} Files that were compiled to learn their type, and have yet to run. */
const compiled = new Map();

/** Returns nothing if the source is an ES module. @param {string} source @param {string} file @returns {Function | undefined} */
function compile(source, file) {
  const type = declaredType(file);
  try {
    return type === 'module' ? undefined : run_script(file, wrap(source));
  } catch (error) {
    if (type === 'commonjs' || !mayBeModule(error, source)) throw error;
  }
}

/** @param {string} file */
export function isModule(file) {
  if (/\.[cm]?tsx?$/.test(file)) throw unavailable('TypeScript', `Compile ${file} to JavaScript first.`);
  if (/\.(json|node)$/.test(file)) return false;
  const type = declaredType(file);
  if (type === 'module' || type === 'commonjs') return type === 'module';
  if (Module._cache[file]) return false;
  const body = compile(readSource(file), file);
  if (body) compiled.set(file, body);
  return !body;
}

/** @param {Module} module */
export function makeRequire(module) {
  const require = (/** @type {string} */ name) => module.require(name);
  /** @param {string} name @param {{ paths?: string[] }} [options] */
  const find = (name, options) => Module._resolveFilename(name, module, false, options);
  find.paths = (/** @type {string} */ name) => (isBuiltin(name) ? null : isPath(name) ? [module.path] : module.paths);
  return Object.assign(require, { resolve: find, main: process.mainModule, extensions, cache: Module._cache });
}

/** @type {Record<string, (module: Module, file: string) => void>} */
const LOADERS = {
  '.js': (module, file) => module._compile(compiled.has(file) ? '' : readSource(file), file),
  '.json': (module, file) => (module.exports = readJson(file)),
  '.node': (_, file) => {
    throw unavailable('A native Node addon', `Use a pure JavaScript package in place of ${file}.`);
  },
};
Object.assign(extensions, LOADERS);
