// The first module of a process: a file, `--eval`'s argument, or standard input.

import { check, run_module, run_script } from 'guildhall:engine';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { builtin, builtinNames } from './builtins.js';
import { Module, isModule, makeRequire } from './commonjs.js';
import { checkModule, startImport } from './esm.js';
import { declaredType, mayBeModule, readSource, wrap } from './syntax.js';

/** An ES module runs as a promise reaction, so its own reactions come before its ticks. @param {() => unknown} run */
const asReaction = (run) => Promise.resolve().then(run);

/** @param {string[]} required @param {string[]} imported @param {() => unknown} main */
export function preload(required, imported, main) {
  for (const name of required) Module._load(name, new Module(resolve('[preload]')));
  if (imported.length === 0) return main();
  return asReaction(async () => {
    for (const name of imported) await startImport(name.startsWith('.') ? resolve(name) : name).done;
    return main();
  });
}

/** @param {string} path */
export function runFile(path) {
  const file = Module._resolveFilename(path, null, true);
  if (isModule(file)) return asReaction(() => startImport(pathToFileURL(file).href).done);
  Module._load(file, null, true);
}

/** In `--eval`, every built-in module is a global. */
function exposeBuiltins() {
  for (const name of builtinNames.filter((name) => /^[a-z][a-z0-9_]*$/.test(name))) {
    if (name in globalThis && name !== 'crypto') continue;
    Object.defineProperty(globalThis, name, { value: builtin(name), writable: true, configurable: true });
  }
}

/** @param {string} name @param {string} source @param {string | undefined} type */
function isModuleSource(name, source, type) {
  if (type) return type === 'module';
  try {
    check(name, source, false);
    return false;
  } catch (error) {
    if (mayBeModule(error, source)) return true;
    throw error;
  }
}

/** @param {string} name @param {string} source @param {string | undefined} type @param {boolean} print */
export function runSource(name, source, type, print) {
  exposeBuiltins();
  if (isModuleSource(name, source, print ? 'commonjs' : type)) {
    return asReaction(() => run_module(pathToFileURL('[eval1]').href, source));
  }
  const module = Object.assign(new Module(resolve(name)), { id: name });
  const scope = { module, exports: module.exports, require: makeRequire(module), __filename: name, __dirname: '.' };
  Object.assign(globalThis, scope);
  const result = run_script(name, source);
  if (print) console.log(result);
}

/** @param {string} name @param {string} source @param {string | undefined} type */
export function checkSource(name, source, type) {
  if (isModuleSource(name, wrap(source), type)) checkModule(name, source);
  else check(name, wrap(source), false);
}

/** @param {string} path */
export function checkFile(path) {
  const file = Module._resolveFilename(path, null, true);
  checkSource(file, readSource(file), declaredType(file));
}
