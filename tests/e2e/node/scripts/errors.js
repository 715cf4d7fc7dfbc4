const bad = [
  '',
  '{',
  '{"a"',
  '{"a":1,}',
  "{'a':1}",
  '[1,]',
  '[1 2]',
  '{"a":1 "b":2}',
  '{"a":1,"b" 2}',
  'undefined',
  'nul',
  'not json',
  '"a\nb"',
  '"\\x"',
  '"\\u12"',
  '"open',
  '01',
  '-',
  '1.',
  '1e',
  '{} x',
  '\ufeff{}',
  '<html><body>An error page</body></html>',
  '{"a long enough key": oops, "and more": 1}',
  '{"a long enough key": [1, 2, x]}',
];
for (const text of bad) {
  try {
    JSON.parse(text);
  } catch (error) {
    console.log(`${error}`);
  }
}

const deeper = (n) => deeper(n + 1) + 1;
const cycle = {};
cycle.self = cycle;
const nested = () => [1].map(nested);
for (const work of [
  () => deeper(0),
  nested,
  () => null.x,
  () => undefined.y,
  () => absent,
  () => new Date(NaN).toISOString(),
  () => {
    early;
    let early;
  },
  () => new URL('nope'),
  () => Buffer.from(1),
  () => require('path').join(1),
  () => require('./absent'),
  () => decodeURIComponent('%'),
  () => JSON.stringify(cycle),
  () => JSON.stringify(1n),
  () => [].reduce((a) => a),
  () => Object.keys(null),
]) {
  try {
    work();
  } catch (error) {
    console.log(error.name, error.code, error.message.split('\n')[0]);
  }
}
try {
  cycle.self.absent(cycle);
} catch (error) {
  console.log(error.message.endsWith('absent is not a function'));
}
const count = (n) => (n === 0 ? 0 : count(n - 1) + 1);
console.log(count(8000));

class Custom extends Error {
  name = 'Custom';
}
const error = new Custom('why', { cause: 1 });
console.log(
  new RangeError('r').stack.split('\n')[0],
  /^ {4}at .*errors\.js:\d+:\d+\)?$/m.test(error.stack),
  Object.keys(error),
  JSON.stringify(error),
);
error.stack = 'Custom: why';
console.log(error, { nested: Object.assign(new TypeError('t'), { stack: '' }) });
