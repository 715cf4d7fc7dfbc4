// Whether a file is CommonJS or an ES module.

import { dirname, extname } from 'node:path';
import { readFileSync } from '../fs/contents.js';
import { scopeOf } from './packages.js';

/** @param {string} file */
export const readSource = (file) => `${readFileSync(file)}`.replace(/^\ufeff/, '');

/** What the file's name or its package says, if either does. @param {string} file */
export function declaredType(file) {
  const extension = extname(file);
  if (extension === '.mjs') return 'module';
  if (extension === '.cjs') return 'commonjs';
  return scopeOf(dirname(file))?.type;
}

/** A CommonJS module as a function. Lines keep their numbers. @param {string} source */
export const wrap = (source) =>
  `(function (exports, require, module, __filename, __dirname) {${source.replace(/^#!/, '//')}\n})`;

const MODULE_SYNTAX =
  /\bimport\s*[\w$*{"'.]|\bexport\s*[\w*{]|\bawait\b|\b(const|let|class)\s+(require|module|exports|__filename|__dirname)\b/;

/**
 * Whether source that failed to compile as CommonJS deserves a try as an ES module. Node goes by
 * V8's message. QuickJS's say less, so this looks at the source.
 * @param {unknown} error @param {string} source
 */
export const mayBeModule = (error, source) => error instanceof SyntaxError && MODULE_SYNTAX.test(source);
