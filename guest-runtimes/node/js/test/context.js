// The `t` that a test is handed.

import assert from 'node:assert';
import { mock } from 'skeleton:test';
import { Test, sortArguments } from './tree.js';

export class TestContext {
  #test;
  #controller = new AbortController();
  /** @type {any} */
  #mock;
  /** @type {number | undefined} */
  #planned;
  #counted = 0;

  /** @param {Test} test */
  constructor(test) {
    this.#test = test;
  }

  get name() {
    return this.#test.result.name;
  }

  get fullName() {
    return this.#test.lineage
      .slice(1)
      .map((test) => test.result.name)
      .join(' > ');
  }

  get signal() {
    return this.#controller.signal;
  }

  get mock() {
    return (this.#mock ??= new mock.constructor());
  }

  /** `node:assert`, whose calls count towards the plan. */
  get assert() {
    return new Proxy(assert, {
      get:
        (target, name) =>
        (/** @type {unknown[]} */ ...args) => {
          this.#counted++;
          return Reflect.get(target, name)(...args);
        },
    });
  }

  /** @param {number} count */
  plan(count) {
    this.#planned = count;
  }

  /** @param {unknown[]} args */
  async test(...args) {
    this.#counted++;
    await this.#test.add(new Test(this.#test, ...sortArguments(args)));
  }

  /** @param {string} [reason] */
  skip(reason) {
    this.#test.result.skip = reason ?? true;
  }

  /** @param {string} [reason] */
  todo(reason) {
    this.#test.result.todo = reason ?? true;
  }

  /** @param {unknown} message */
  diagnostic(message) {
    this.#test.result.diagnostics.push(`${message}`);
  }

  before = this.#hook('before');
  after = this.#hook('after');
  beforeEach = this.#hook('beforeEach');
  afterEach = this.#hook('afterEach');

  /** @param {string} kind */
  #hook(kind) {
    return (/** @type {Function} */ hook) => void this.#test.hooks[kind].push(hook);
  }

  /** @param {TestContext} context */
  static checkPlan(context) {
    const [planned, counted] = [context.#planned ?? context.#test.options.plan, context.#counted];
    if (planned !== undefined && planned !== counted)
      throw new Error(`plan expected ${planned} assertions but received ${counted}`);
  }

  /** @param {TestContext} context */
  static release(context) {
    context.#mock?.reset();
    context.#controller.abort();
  }
}
