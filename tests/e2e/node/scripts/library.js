const assert = require('assert');
const crypto = require('crypto');
const path = require('path');
const { Readable, Transform } = require('stream');
const url = require('url');
const util = require('util');
const vm = require('vm');
const zlib = require('zlib');

console.log({
  a: [1, , 3],
  m: new Map([[1, { s: new Set(['x']) }]]),
  d: new Date(0),
  f() {},
  b: Buffer.from('好'),
  n: -0,
  deep: { a: { b: { c: 1 } } },
});
console.log(
  '%s %d %j %o %%',
  'a',
  1.5,
  { b: 1 },
  [1],
  Promise.resolve(1),
  new Proxy({ p: 1 }, {}),
  new (class Point {
    x = 1;
  })(),
  new Map([[1, 2]]).keys(),
);
console.log(
  Array.from({ length: 120 }, (_, n) => n * 7),
  ['长的中文字符串', "it's", 'a\nb'],
  Object.create(null),
  /x/g,
  Symbol('s'),
  [undefined, null, 1n],
);
console.table([
  { 名: '甲', n: 1 },
  { 名: 'b', n: 22 },
]);
console.group('group');
console.info('in\nside');
console.groupEnd();

const bytes = Buffer.from([0, 0xb0, 0xa1, 0xff, 0x7e, 0x3f]);
for (const encoding of ['hex', 'base64', 'base64url', 'latin1', 'utf16le'])
  console.log(JSON.stringify(bytes.toString(encoding)), Buffer.from(bytes.toString(encoding), encoding).equals(bytes));
console.log(
  bytes.toString(),
  bytes.indexOf('~?'),
  Buffer.from('\ud800'),
  Buffer.from('YW\nJj', 'base64').toString(),
  new TextDecoder('gbk').decode(bytes.subarray(1, 3)),
  atob(btoa('é')),
);

for (const name of ['md5', 'sha1', 'sha256', 'sha512', 'sha3-256'])
  console.log(crypto.createHash(name).update('好').update(bytes).digest('base64'));
console.log(
  crypto.createHmac('sha256', 'key').update('text').digest('hex'),
  crypto.hash('sha1', 'a'),
  crypto.pbkdf2Sync('a', 'b', 10, 8, 'sha256'),
);
console.log(crypto.createHash('md5').update('😀'.slice(0, 1)).update('-_8', 'base64url').digest('hex'));
const cipher = crypto.createCipheriv('aes-128-cbc', Buffer.alloc(16, 1), Buffer.alloc(16, 2));
console.log(cipher.update('secret', 'utf8', 'base64') + cipher.final('base64'), crypto.timingSafeEqual(bytes, bytes));
const { publicKey, privateKey } = crypto.generateKeyPairSync('ed25519');
console.log(crypto.verify(null, bytes, publicKey, crypto.sign(null, bytes, privateKey)));
for (const [pack, unpack] of [
  ['gzip', 'gunzip'],
  ['deflate', 'inflate'],
  ['deflateRaw', 'inflateRaw'],
])
  console.log(zlib[`${unpack}Sync`](zlib[`${pack}Sync`](bytes)).equals(bytes));
console.log(zlib.crc32('abc'), `${zlib.brotliDecompressSync(zlib.brotliCompressSync('brotli'))}`);

const address = new URL('../路?q=a b#h', 'https://u:p@例子.com:443/a/b/');
address.searchParams.append('名', '&');
console.log(
  address.href,
  address.origin,
  url.parse('http://a/b?c=1', true).query.c,
  url.fileURLToPath(url.pathToFileURL('/a b/好#')),
  address,
);
console.log(
  url.format({ protocol: 'https', host: 'a', query: {}, hash: 'h' }),
  url.pathToFileURL('a/').href === `file://${process.cwd()}/a/`,
);
console.log(
  path.parse('/a/b.tar.gz'),
  path.relative('/a/b', '/a/c'),
  path.win32.join('a', '..', 'b'),
  require('querystring').stringify({ a: [1, 2] }),
);
console.log(
  util.parseArgs({
    args: ['-v', '--name=x', 'rest'],
    allowPositionals: true,
    options: { v: { type: 'boolean', short: 'v' }, name: { type: 'string' } },
  }),
);
console.log(
  structuredClone({ d: new Date(0), s: new Set([1]) }),
  util.isDeepStrictEqual([1], [1]),
  util.types.isPromise(Promise.resolve()),
);
for (const check of [
  () => assert.strictEqual(1, 2),
  () => assert.deepStrictEqual({ a: 1 }, { a: 2 }),
  () => assert.throws(() => {}),
]) {
  try {
    check();
  } catch (error) {
    console.log(error.code, error.message.trimEnd());
  }
}

const rows = Array.from({ length: 200 }, (_, n) => ({ n, rank: (n * 7) % 5 }));
for (const order of [
  (a, b) => (a.rank > b.rank ? 1 : -1),
  (a, b) => (a.rank < b.rank ? -1 : 1),
  (a, b) => a.rank > b.rank,
]) {
  console.log(
    crypto.hash(
      'md5',
      rows
        .toSorted(order)
        .map((row) => row.n)
        .join(),
    ),
  );
}
console.log(
  /(y+)-(M+)/.test('on yyyy-MM') && [RegExp.$1, RegExp.$2, RegExp.$3, RegExp.leftContext],
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1),
);

const scope = { window: {}, n: 1 };
console.log(
  vm.runInNewContext('var v = ++n; function f() {} window.w = 3; typeof process', scope),
  Object.keys(scope).sort(),
  scope.n,
  scope.window,
);

async function main() {
  const upper = new Transform({ transform: (chunk, _, done) => done(null, `${chunk}`.toUpperCase()) });
  console.log(
    await require('stream/consumers').text(
      Readable.from(['a', 'b']).pipe(upper).pipe(zlib.createGzip()).pipe(zlib.createGunzip()),
    ),
  );
  console.log(
    Buffer.from(await crypto.webcrypto.subtle.digest('SHA-1', bytes)),
    await new Blob(['a', bytes.subarray(4)]).text(),
  );
  console.log(
    await new Response(new URLSearchParams({ a: 'b c' })).text(),
    await Response.json({ a: 1 }).clone().json(),
    [...new Headers({ B: '1', a: '2' })],
  );
  await require('stream/consumers')
    .text(Readable.from([zlib.gzipSync('a'.repeat(999)).subarray(0, 15)]).pipe(zlib.createGunzip()))
    .catch((error) => console.log(error.code));
  console.log(
    await new Response(
      new Blob(['web'])
        .stream()
        .pipeThrough(new CompressionStream('gzip'))
        .pipeThrough(new DecompressionStream('gzip')),
    ).text(),
  );
  await require('stream/promises').pipeline(Readable.from(['piped\n']), process.stdout);
  const form = new FormData();
  form.append('file', new Blob(['x'], { type: 'text/plain' }), 'x.txt');
  console.log((await new Response(form).text()).split('\r\n').slice(1, 5));
  const lines = require('readline').createInterface({ input: Readable.from(['a\r', '\nb\n\nc']) });
  for await (const line of lines) console.log([line]);
}
main();
