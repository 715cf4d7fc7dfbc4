const { spawnSync } = require('child_process');
const fs = require('fs');

fs.mkdirSync('test');
fs.writeFileSync(
  'test/suite.mjs',
  `
import assert from 'node:assert/strict';
import { after, afterEach, before, beforeEach, describe, it, test } from 'node:test';
const calls = [];
describe('suite', () => {
  before(() => calls.push('before'));
  beforeEach(() => calls.push('each'));
  afterEach(() => calls.push('done'));
  after(() => calls.push('after'));
  it('waits', async () => calls.push(await 1));
  it.skip('is skipped', () => assert.fail());
  describe('inner', () => it('calls back', (t, done) => setTimeout(done, 1)));
});
test('hooks ran', () => assert.deepEqual(calls.filter((call) => call !== 'each' && call !== 'done'), ['before', 1, 'after']));
test('mocks', async (t) => {
  t.mock.method(Math, 'max', () => 0);
  await t.test('subtest', () => assert.equal(Math.max(1), 0));
  assert.equal(Math.max.mock.callCount(), 1);
});
test('restores', () => assert.equal(Math.max(1), 1));
test('later', { todo: 'why' }, () => {});`,
);
fs.writeFileSync(
  'fails.test.js',
  `
const test = require('node:test');
test('throws', () => { throw new Error('x'); });
test('throws later', (t, done) => setTimeout(() => { throw new Error('x'); }));
test('parent', async (t) => { await t.test('child', () => Promise.reject(1)); });
test('slow', { timeout: 10 }, () => new Promise((done) => setTimeout(done, 300)));
test('never ends', () => new Promise(() => {}));`,
);
fs.writeFileSync('a.test.js', 'process.exit(3)');
fs.writeFileSync('other.js', 'throw 1');

for (const args of [['test/suite.mjs'], ['--test', 'test'], ['fails.test.js'], ['--test']]) {
  const { status, stdout } = spawnSync('node', args, { encoding: 'utf8' });
  console.log(args, status);
  console.log(
    stdout
      .replaceAll(process.cwd(), '')
      .match(/^ *(ok|not ok|1\.\.|# [a-z]+ \d).*/gm)
      .join('\n'),
  );
}
