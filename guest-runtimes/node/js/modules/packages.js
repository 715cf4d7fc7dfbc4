// package.json: which one governs a file, and what its `exports` and `imports` say.

import { dirname, join } from 'node:path';
import { coded } from '../errors.js';
import { readFileSync } from '../fs/contents.js';
import { formatOf } from '../fs/status.js';

/** @typedef {{ folder: string, file: string, name?: string, type?: string, main?: unknown, exports?: any, imports?: any }} Package */

/** Those that hold for `require` and `import` alike. */
export const conditions = ['node', 'module-sync', 'default'];

/** @type {Map<string, Package>} */
const packages = new Map();

/** @param {string} file */
export function readJson(file) {
  const text = `${readFileSync(file)}`.replace(/^\ufeff/, '');
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${file}: ${/** @type {Error} */ (error).message}`, { cause: error });
  }
}

/** @param {string} folder @returns {Package | undefined} */
export function packageAt(folder) {
  const file = join(folder, 'package.json');
  if (!packages.has(folder) && formatOf(file) === 'file') packages.set(folder, { ...readJson(file), folder, file });
  return packages.get(folder);
}

/** `folder` and those above it, but for the root, which holds only mounts. @param {string} folder */
export function ancestors(folder) {
  const all = [];
  for (; folder !== dirname(folder); folder = dirname(folder)) all.push(folder);
  return all;
}

/** The package that `folder` is part of. @param {string} folder */
export function scopeOf(folder) {
  for (const each of ancestors(folder)) {
    if (each.endsWith('/node_modules')) break;
    const found = packageAt(each);
    if (found) return found;
  }
}

/**
 * `null` is a name that the package hides, and `undefined` one for which no condition holds.
 * @param {any} target @param {string} kind @returns {string | null | undefined}
 */
function choose(target, kind) {
  if (typeof target !== 'object' || target === null) return target;
  for (const [condition, each] of Object.entries(target)) {
    const holds = Array.isArray(target) || condition === kind || conditions.includes(condition);
    const chosen = holds ? choose(each, kind) : undefined;
    if (chosen !== undefined) return chosen;
  }
}

/** @param {Record<string, unknown>} map @param {string} name @param {string} kind */
function lookUp(map, name, kind) {
  if (Object.hasOwn(map, name)) return choose(map[name], kind);
  const [best] = Object.keys(map)
    .map((key) => key.split('*'))
    .filter((parts) => parts.length === 2 && name.length > parts.join('').length)
    .filter(([before, after]) => name.startsWith(before) && name.endsWith(after))
    .sort((a, b) => b[0].length - a[0].length || b[1].length - a[1].length);
  if (!best) return undefined;
  const star = name.slice(best[0].length, name.length - best[1].length);
  return choose(map[best.join('*')], kind)?.replaceAll('*', () => star);
}

/** The file that a package exports as `subpath`. @param {Package} owner @param {string} subpath @param {string} kind */
export function exported({ folder, file, exports }, subpath, kind) {
  const map = typeof exports === 'object' && Object.keys(exports)[0]?.startsWith('.') ? exports : { '.': exports };
  const target = lookUp(map, subpath, kind);
  if (target) return join(folder, target);
  const what =
    subpath === '.' ? 'No "exports" main defined' : `Package subpath '${subpath}' is not defined by "exports"`;
  throw coded('ERR_PACKAGE_PATH_NOT_EXPORTED', `${what} in ${file}`);
}

/** The path or package that `#name` stands for. @param {string} name @param {string} folder @param {string} kind */
export function imported(name, folder, kind) {
  const scope = scopeOf(folder);
  const target = lookUp(scope?.imports ?? {}, name, kind);
  if (scope && target) return target.startsWith('.') ? join(scope.folder, target) : target;
  throw coded('ERR_PACKAGE_IMPORT_NOT_DEFINED', `Package import specifier "${name}" is not defined`, TypeError);
}
