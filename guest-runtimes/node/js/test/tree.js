// Tests and suites, and the order in which they and their hooks run: one at a time, as declared.

import { now } from 'guildhall:system';
import { inspect } from 'node:util';
import { clearTimeout, setTimeout } from '../timers.js';
import { TestContext } from './context.js';

/**
 * @typedef {object} Result plain data, so that it can pass between processes
 * @property {string} name
 * @property {boolean} suite
 * @property {number} duration
 * @property {Result[]} children
 * @property {string[]} diagnostics
 * @property {string | boolean} [skip]
 * @property {string | boolean} [todo]
 * @property {{ type: string, message: string, detail: string }} [failure]
 */

/** What the command line asks for. */
export const settings = { only: false, patterns: /** @type {string[]} */ ([]), reporter: 'tap', timeout: Infinity };

/** @param {string} pattern */
function toRegExp(pattern) {
  const [, source = pattern, flags] = /^\/(.*)\/([a-z]*)$/.exec(pattern) ?? [];
  return new RegExp(source, flags);
}

/** A function with a second parameter is done when it calls that. @param {Function} body @param {unknown} context */
const invoke = (body, context) =>
  new Promise((resolve, reject) => {
    if (body.length < 2) resolve(body.call(context, context));
    else body.call(context, context, (/** @type {unknown} */ error) => (error ? reject(error) : resolve(undefined)));
  });

export class Test {
  /** @type {Test[]} The tests that are running, outermost first. */
  static running = [];

  /** @type {Record<string, Function[]>} */
  hooks = { before: [], after: [], beforeEach: [], afterEach: [] };
  /** @type {Test[]} */
  children = [];
  context = new TestContext(this);
  /** Settled once a suite's function has declared its tests. @type {unknown} */
  declared;
  /** Ends the step that is running, as a failure. @type {(error: unknown, type: string) => void} */
  interrupt = () => {};
  #gate = Promise.withResolvers();
  /** @type {Promise<unknown>} */
  #queue = this.#gate.promise;

  /** @param {Test | undefined} parent @param {string} name @param {Record<string, any>} options @param {Function} [body] a suite has none */
  constructor(parent, name, options, body) {
    this.parent = parent;
    this.options = options;
    this.body = body;
    /** @type {Result} */
    this.result = {
      name,
      suite: !body,
      duration: 0,
      children: [],
      diagnostics: [],
      skip: options.skip,
      todo: options.todo,
    };
    if (body) this.open();
  }

  /** Lets the children run. */
  open() {
    this.#gate.resolve(undefined);
  }

  /** Returns the child's result, once it has had its turn. @param {Test} child */
  add(child) {
    this.children.push(child);
    const turn = this.#queue.then(async () => {
      await this.#hook('before');
      this.result.children.push(await child.run());
      return child.result;
    });
    return (this.#queue = turn);
  }

  /** @returns {Test[]} */
  get lineage() {
    return [...(this.parent?.lineage ?? []), this];
  }

  /** @param {any} error @param {string} type */
  fail(error, type) {
    this.result.failure ??= { type, message: `${error?.message ?? error}`, detail: inspect(error) };
  }

  /** @param {() => unknown} work @param {string} type */
  async #step(work, type, timeout = Infinity) {
    const { promise, resolve } = Promise.withResolvers();
    this.interrupt = (error, type) => resolve(this.fail(error, type));
    const expire = () => this.interrupt(`test timed out after ${timeout}ms`, 'testTimeoutFailure');
    const timer = Number.isFinite(timeout) && setTimeout(expire, timeout);
    Promise.try(work).then(resolve, (error) => resolve(this.fail(error, type)));
    await promise;
    clearTimeout(timer);
  }

  /** Runs hooks that run once. @param {'before' | 'after'} kind */
  async #hook(kind) {
    for (const hook of this.hooks[kind].splice(0)) await this.#step(() => invoke(hook, this.context), 'hookFailed');
  }

  /** @param {'beforeEach' | 'afterEach'} kind */
  async #inherited(kind) {
    const owners = this.parent?.lineage ?? [];
    for (const owner of kind === 'afterEach' ? owners.reverse() : owners) {
      for (const hook of owner.hooks[kind]) await this.#step(() => invoke(hook, this.context), 'hookFailed');
    }
  }

  /** Why the command line leaves this test out, if it does. */
  #filtered() {
    if (!this.body) return undefined;
    const { lineage } = this;
    if (settings.only && !lineage.some((test) => test.options.only)) return "'only' option not set";
    const matches = (/** @type {string} */ pattern) =>
      lineage.some((test) => test.parent && toRegExp(pattern).test(test.result.name));
    return settings.patterns.length > 0 && !settings.patterns.some(matches)
      ? 'test name does not match pattern'
      : undefined;
  }

  /** Waits for the children, and runs the last hooks. */
  async finish() {
    for (let seen; seen !== this.#queue;) await (seen = this.#queue);
    const failed = this.result.children.filter((child) => child.failure && !child.todo).length;
    if (failed > 0) this.fail(`${failed} subtest${failed > 1 ? 's' : ''} failed`, 'subtestsFailed');
    if (this.body) await this.#inherited('afterEach');
    await this.#hook('after');
  }

  async run() {
    const { result, body, context } = this;
    result.skip ||= this.#filtered();
    if (result.skip) return result;
    if (this.parent?.result.failure?.type === 'hookFailed') {
      this.fail('test did not finish before its parent and was cancelled', 'cancelledByParent');
      return result;
    }
    const started = now();
    Test.running.push(this);
    if (body) {
      await this.#inherited('beforeEach');
      const work = () => invoke(body, context).then(() => TestContext.checkPlan(context));
      const timeout = this.lineage.findLast((test) => test.options.timeout)?.options.timeout ?? settings.timeout;
      if (!result.failure) await this.#step(work, 'testCodeFailure', timeout);
    } else {
      await this.#step(() => this.declared, 'testCodeFailure');
      this.open();
    }
    await this.finish();
    TestContext.release(context);
    Test.running.pop();
    result.duration = now() - started;
    return result;
  }
}

/** `test([name][, options][, fn])`. @param {any[]} args @returns {[string, Record<string, any>, Function]} */
export function sortArguments(args) {
  const body = args.find((each) => typeof each === 'function') ?? (() => {});
  const options = args.find((each) => each && typeof each === 'object') ?? {};
  return [typeof args[0] === 'string' && args[0] ? args[0] : body.name || '<anonymous>', options, body];
}
