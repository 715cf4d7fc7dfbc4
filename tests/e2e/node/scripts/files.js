const fs = require('fs');
const { pipeline } = require('stream/promises');
const { promisify } = require('util');

function attempt(work) {
  try {
    console.log(work());
  } catch (error) {
    console.log(error.code, error.errno, error.syscall, error.message);
  }
}

console.log(fs.mkdirSync('a/b/c', { recursive: true }), fs.mkdirSync('a/b/', { recursive: true }));
fs.writeFileSync('a/文.txt', 'héllo\n');
fs.appendFileSync('a/文.txt', Buffer.from('more\n'));
fs.writeFileSync('a/b/secret', '6869', { encoding: 'hex', mode: 0o600 });
for (const work of [
  () => fs.readFileSync('absent'),
  () => fs.readFileSync('a'),
  () => fs.readFileSync(''),
  () => fs.readFileSync(undefined),
  () => fs.writeFileSync('a', 'x'),
  () => fs.writeFileSync('x', {}),
  () => fs.writeFileSync('absent/x', ''),
  () => fs.writeFileSync('a/b/secret', '', { flag: 'wx' }),
  () => fs.mkdirSync('a'),
  () => fs.mkdirSync('a/b/secret', { recursive: true }),
  () => fs.mkdirSync('a/b/secret/x', { recursive: true }),
  () => fs.rmdirSync('a'),
  () => fs.rmSync('a'),
  () => fs.unlinkSync('a'),
  () => fs.readdirSync('a/b/secret'),
  () => fs.renameSync('absent', 'b'),
  () => fs.copyFileSync('absent', 'b'),
  () => fs.statSync('a/b/secret/x'),
  () => fs.statSync('absent', { throwIfNoEntry: false }),
  () => fs.accessSync('a/b/secret', fs.constants.X_OK),
  () => fs.accessSync('a', fs.constants.R_OK | fs.constants.W_OK),
  () => fs.readlinkSync('a'),
  () => fs.closeSync(99),
  () => fs.statSync('a/b/secret').mode.toString(8),
  () => fs.statSync('a/文.txt', { bigint: true }).size,
  () => fs.readFileSync(require('url').pathToFileURL('a/文.txt')).buffer.byteLength > 0,
  () => fs.readdirSync('a', { recursive: true }).sort(),
  () => fs.readdirSync('a', { withFileTypes: true }).map((entry) => [entry.name, entry.parentPath, entry.isFile()]),
  () => fs.realpathSync('a/b/../b/.') === `${process.cwd()}/a/b`,
  () => fs.readFileSync('/dev/null', 'utf8'),
  () => fs.writeFileSync('/dev/null', 'x'),
])
  attempt(work);

const fd = fs.openSync('open', 'w+');
fs.writeSync(fd, 'abcdef');
fs.writeSync(fd, Buffer.from('XYZ'), 1, 2, 0);
fs.writeSync(fd, 'g');
const buffer = Buffer.alloc(4);
console.log(fs.readSync(fd, buffer, 0, 4, 1), `${buffer}`, fs.readSync(fd, buffer), fs.fstatSync(fd).size);
fs.ftruncateSync(fd, 3);
fs.fsyncSync(fd);
fs.closeSync(fd);
fs.utimesSync('open', new Date(1e12), 1.5e9);
fs.chmodSync('open', '755');
fs.cpSync('.', '/tmp/' + process.pid, { recursive: true, filter: (name) => name !== 'a/b' });
console.log(
  fs.readdirSync('/tmp/' + process.pid, { recursive: true }).sort(),
  fs.statSync(`/tmp/${process.pid}/open`).mode.toString(8),
);
fs.rmSync('/tmp/' + process.pid, { recursive: true });
console.log(fs.readFileSync('open', 'latin1'), fs.statSync('open').mtime);

async function main() {
  process.chdir('a');
  const file = await fs.promises.open('文.txt', 'r');
  console.log((await file.stat()).size, (await file.read(Buffer.alloc(2), 0, 2, 7)).buffer);
  for await (const line of file.readLines()) console.log(line);
  await pipeline(fs.createReadStream('文.txt', { start: 1, end: 5, highWaterMark: 2 }), fs.createWriteStream('part'));
  console.log(await promisify(fs.readFile)('part', 'utf8'));
  await fs.promises.writeFile('parts', ['a', Buffer.from('b')]);
  for await (const chunk of fs.createReadStream('parts', 'utf8')) console.log(chunk);
  for await (const entry of await fs.promises.opendir('b/c/..')) if (entry.isFile()) console.log(entry.name);
  await new Promise((done) => fs.createReadStream('absent').on('error', (error) => done(console.log(error.message))));
  const inherited = Object.create(fs.ReadStream.prototype);
  fs.ReadStream.call(inherited, 'parts');
  console.log(await inherited.toArray());
  const log = fs.createWriteStream('parts', { flags: 'a' });
  for (const word of ['c', 'd']) log.write(word);
  await new Promise((done) => log.end('e', done));
  console.log(log.bytesWritten, await fs.promises.readFile('parts', { encoding: 'utf8' }));
  await fs.promises.rm('b', { recursive: true, force: true });
  fs.stat('b', (error, stats) => console.log(error.code, stats));
}
main();
