// `node:test`: declares tests, and reports on them when the process has nothing left to do.

import { mock } from 'skeleton:test';
import { lacking } from '../errors.js';
import { complete } from '../loop.js';
import process from '../process.js';
import { Report } from './report.js';
import { Test, sortArguments } from './tree.js';

/** @type {{ root: Test, report: Report } | undefined} */
let session;
/** @type {Test | undefined} The suite whose function is running. */
let declaring;

/** @param {string} name @param {unknown} error @param {string} type */
function failed(name, error, type) {
  const test = new Test(undefined, name, {}, () => {});
  test.fail(error, type);
  return test.result;
}

function begin() {
  const [root, report] = [new Test(undefined, '<root>', {}), new Report()];
  complete(() => root.open());
  let finishing = false;
  process.on('beforeExit', () => {
    const stuck = Test.running.at(-1);
    const why = 'Promise resolution is still pending but the event loop has already resolved';
    if (stuck) stuck.interrupt(why, 'cancelledByParent');
    else if (!finishing) root.finish();
    if (stuck || !finishing) complete(() => {});
    finishing ||= !stuck;
  });
  process.on('uncaughtException', (/** @type {unknown} */ error, /** @type {string} */ origin) => {
    const test = Test.running.at(-1);
    if (test) test.interrupt(error, origin);
    else report.add(failed('An error outside any test', error, origin));
  });
  process.on('exit', () => {
    const { failure } = root.result;
    if (failure?.type === 'hookFailed') report.add({ ...root.result, suite: false, children: [] });
    report.end();
  });
  return { root, report };
}

const current = () => declaring ?? Test.running.at(-1) ?? (session ??= begin()).root;

/** @param {Test} test */
async function enqueue(test) {
  const turn = test.parent?.add(test);
  if (turn && test.parent === session?.root) session?.report.add(await turn);
  // A suite waits for its function, which may return this promise, before it runs its tests.
  else if (test.parent?.body) await turn;
}

/** @param {string} name @param {Record<string, any>} options @param {Function} body */
const declareTest = (name, options, body) => enqueue(new Test(current(), name, options, body));

/** @param {string} name @param {Record<string, any>} options @param {Function} body */
function declareSuite(name, options, body) {
  const [outer, suite] = [declaring, new Test(current(), name, options)];
  declaring = suite;
  if (!options.skip)
    suite.declared = Promise.try(() => body(suite.context)).catch((error) => suite.fail(error, 'testCodeFailure'));
  declaring = outer;
  return enqueue(suite);
}

/** With `.skip`, `.todo` and `.only`. @param {typeof declareTest} declare */
function variants(declare) {
  const variant =
    (/** @type {object} */ extra) =>
    (/** @type {unknown[]} */ ...args) => {
      const [name, options, body] = sortArguments(args);
      return declare(name, { ...options, ...extra }, body);
    };
  return Object.assign(variant({}), {
    skip: variant({ skip: true }),
    todo: variant({ todo: true }),
    only: variant({ only: true }),
  });
}

/** @param {string} kind */
const hook = (kind) => (/** @type {Function} */ body) => void current().hooks[kind].push(body);

const [test, suite] = [variants(declareTest), variants(declareSuite)];

export default Object.assign(test, {
  ...{ test, it: test, suite, describe: suite, mock },
  ...{ before: hook('before'), after: hook('after'), beforeEach: hook('beforeEach'), afterEach: hook('afterEach') },
  ...lacking('test', 'run', 'Use `node --test`.'),
});
