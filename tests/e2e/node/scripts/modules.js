const { spawnSync } = require('child_process');
const fs = require('fs');
const path = require('path');

const FILES = {
  'node_modules/old/package.json': '{"main": "lib"}',
  'node_modules/old/lib/index.js': 'exports.name = "old"; exports.inner = require("inner");',
  'node_modules/old/node_modules/inner/index.json': '[1]',
  'node_modules/@new/dual/package.json':
    '{"name": "@new/dual", "imports": {"#own": "./c.cjs"}, "exports": {".": {"import": "./m.mjs", "require": "./c.cjs"}, "./x/*": "./parts/*.js"}}',
  'node_modules/@new/dual/m.mjs': 'import own from "#own"; export default `import ${own}`;',
  'node_modules/@new/dual/c.cjs': 'module.exports = "require";',
  'node_modules/@new/dual/parts/a.js': 'module.exports = require("@new/dual");',
  'cycle.js':
    'exports.early = Object.keys(require("./plain")); console.log(require.main === module, module.parent.id);',
  'plain.js':
    '#!/usr/bin/env node\nexports.a = 1; sloppy = this === exports; console.log(require("./cycle"), require("old"), require("@new/dual/x/a"), sloppy, require.main === module, process.argv.slice(2)); return;',
  'detected.js':
    'import { name } from "old"; import dual from "@new/dual"; import { readFileSync } from "node:fs"; import { argv } from "process"; import data from "./data.json" with { type: "json" }; console.log(name, dual, data, typeof require, import.meta.url === `file://${argv[1]}`, import.meta.dirname === process.cwd(), await 1);',
  awaits: 'const { b } = await import("./typed/b.js"); console.log(b);',
  'data.json': '\ufeff{"a": 1}',
  'typed/package.json': '{"type": "module"}',
  'typed/b.js': 'export const b = typeof module; export default 2;',
  'typed/order.js':
    'import { createRequire } from "module"; process.nextTick(() => console.log("tick")); Promise.resolve().then(() => console.log("reaction")); console.log(createRequire(import.meta.url)("../data.json"));',
  'requires.js':
    'const { b, default: two } = require("./typed/b.js"); console.log(b, two); import("./typed/b.js").then((all) => console.log(all.b));',
  'hidden.js':
    'try { require("@new/dual/c.cjs"); } catch (error) { console.log(error.code); } import("./typed/b").catch((error) => console.log(error.code));',
  '空 格%.mjs': 'console.log(import.meta.url.split("/").pop()); throw new Error("x");',
  'caught.mjs': 'await import("./%E7%A9%BA%20%E6%A0%BC%25.mjs").catch((error) => console.log(error.message));',
  'stuck.mjs': 'await new Promise(() => {});',
  'unknown.mjs': 'import { absent } from "./typed/b.js"; console.log("ran");',
  'broken.js': 'console.log("ran"); (',
  settings: 'A="from file"',
};
for (const [name, text] of Object.entries(FILES)) {
  fs.mkdirSync(path.dirname(name), { recursive: true });
  fs.writeFileSync(name, text);
}

function node(args, input) {
  const { status, stdout } = spawnSync('node', args, { input, encoding: 'utf8' });
  console.log(args.join(' '), '->', status, stdout.trimEnd());
}
node(['plain', '-e', 'x']);
for (const name of [
  'detected.js',
  'awaits',
  'typed/order.js',
  'requires.js',
  'hidden.js',
  '空 格%.mjs',
  'caught.mjs',
  'stuck.mjs',
  'unknown.mjs',
  'broken.js',
  'absent.js',
])
  node([name]);
for (const name of ['plain.js', 'detected.js', 'unknown.mjs', 'broken.js']) node(['--check', name]);
node(['-p', 'os.EOL + path.sep + process.argv.slice(1)', 'a', 'b']);
node(['-pe', '({ a: require("./data.json").a })']);
node(['-e', 'import("old").then((all) => console.log(all.default.name))', '--', '-x']);
node(['--input-type=module', '-e', 'import dual from "@new/dual"; console.log(dual)']);
node(['-e', 'import os from "os"; console.log(os.EOL.length)']);
node([
  '--env-file=settings',
  '--max-old-space-size=64',
  '-r',
  './data.json',
  '--import',
  './typed/b.js',
  '-p',
  'process.env.A',
]);
node(['-', 'a'], 'console.log(__filename, process.argv.slice(1))');
node(['--no-such-option']);
