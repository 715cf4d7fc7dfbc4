// From a specifier to a file, by Node's two algorithms.

import { missing } from 'guildhall:system';
import { join, resolve } from 'node:path';
import { realpathSync } from '../fs/names.js';
import { formatOf } from '../fs/status.js';
import process from '../process.js';
import { ancestors, exported, imported, packageAt, scopeOf } from './packages.js';

/** @typedef {'require' | 'import'} Kind */

/** @type {Record<string, Function>} `require.extensions`, which commonjs.js fills. */
export const extensions = Object.create(null);

/** @param {string} name */
export const isPath = (name) => /^(\/|\.\.?(\/|$))/.test(name);

/** @param {string} file */
const isFile = (file) => formatOf(file) === 'file';

/** @param {string} base */
const withExtension = (base) =>
  Object.keys(extensions)
    .map((extension) => base + extension)
    .find(isFile);

/** @param {string} base */
const asFile = (base) => (isFile(base) ? base : withExtension(base));

/** @param {string} folder */
function asFolder(folder) {
  const main = packageAt(folder)?.main;
  const entry = typeof main === 'string' && resolve(folder, main);
  return (entry && (asFile(entry) ?? withExtension(join(entry, 'index')))) || withExtension(join(folder, 'index'));
}

/** `require` tries extensions and folders. `import` does not. @param {string} path @param {Kind} kind */
function asPath(path, kind) {
  if (kind === 'import') return isFile(path) ? path : undefined;
  return (path.endsWith('/') ? undefined : asFile(path)) ?? asFolder(path);
}

/** Where packages are looked for. @param {string} folder */
export function searchPaths(folder) {
  const own = ancestors(folder).filter((each) => !each.endsWith('/node_modules'));
  return [...own.map((each) => `${each}/node_modules`), '/node_modules'];
}

/** @param {string} name */
const split = (name) => /^((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(name)?.slice(1) ?? [];

/** @param {string} name @param {string} folder @param {Kind} kind @param {string[]} paths */
function asPackage(name, folder, kind, paths) {
  const [packageName, rest] = split(name);
  const scope = scopeOf(folder);
  if (scope?.name === packageName && scope.exports) return asPath(exported(scope, `.${rest}`, kind), 'import');
  const global = kind === 'require' ? (process.env.NODE_PATH?.split(':').filter(Boolean) ?? []) : [];
  for (const modules of [...paths, ...global].filter((each) => formatOf(each) === 'folder')) {
    const owner = packageAt(resolve(modules, packageName));
    if (owner?.exports) return asPath(exported(owner, `.${rest}`, kind), 'import');
    const found = asPath(resolve(modules, name), rest ? kind : 'require');
    if (found) return found;
  }
}

/**
 * The real path of the module that code in `folder` calls `name`, if there is one.
 * @param {string} name @param {string} folder @param {Kind} kind
 */
export function locate(name, folder, kind, paths = searchPaths(folder)) {
  if (name.startsWith('#')) name = imported(name, folder, kind);
  const slash = /(^|\/)\.{0,2}$/.test(name) ? '/' : '';
  const found = isPath(name) ? asPath(resolve(folder, name) + slash, kind) : asPackage(name, folder, kind, paths);
  return found && `${realpathSync(found)}`;
}

/**
 * Reports a package that is not there, since nothing here can install it. Libraries' probes for
 * their optional ones are left out.
 * @param {string} name @param {string} importer
 */
export function reportAbsent(name, importer) {
  if (!isPath(name) && !importer.includes('/node_modules/')) missing(`Node package ${split(name)[0]}`);
}
