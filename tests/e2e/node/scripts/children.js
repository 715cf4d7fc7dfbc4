const { exec, execFileSync, execSync, spawn, spawnSync } = require('child_process');
const { once } = require('events');
const fs = require('fs');
const { promisify } = require('util');

console.log(execSync('echo $A | tr a-z A-Z', { env: { ...process.env, A: 'shell' } }).toString());
console.log(execFileSync('python3', ['-c', 'print(input()[::-1])'], { input: 'abc\n', encoding: 'utf8' }));
console.log(execFileSync(process.execPath, ['-p', 'process.cwd()'], { cwd: '/tmp', encoding: 'utf8' }));
console.log(spawnSync('cat', { input: Buffer.alloc(900_000, 255) }).stdout.length);
execSync('echo inherited', { stdio: 'inherit' });
try {
  execSync('echo out; echo err >&2; exit 3', { stdio: 'pipe' });
} catch (error) {
  console.log(error.status, `${error.stdout}`, error.message);
}
const outcome = ({ status, signal, error }) => console.log(status, signal, error?.code, error?.message);
outcome(spawnSync('no-such-command'));
outcome(spawnSync('node', ['-e', 'for (;;);'], { timeout: 100 }));
outcome(spawnSync('node', ['-e', 'console.log("x".repeat(99999)); for (;;);'], { maxBuffer: 10 }));
const log = fs.openSync('log', 'a');
spawnSync('echo', ['to a file'], { stdio: ['ignore', log, log] });

async function main() {
  const child = spawn('node', ['-e', 'process.stdin.on("data", (data) => console.log(`got ${data}`))']);
  for (const word of ['one', 'two']) {
    child.stdin.write(word);
    console.log(`${await once(child.stdout, 'data')}`);
  }
  child.kill();
  console.log(await once(child, 'close'), child.killed);
  await once(spawn('echo', ['again'], { stdio: ['ignore', log, 'ignore'] }), 'close');
  console.log(fs.readFileSync('log', 'utf8'));
  console.log(await promisify(exec)('echo 好; echo b >&2'));
  await promisify(exec)('exit 4').catch(({ code, killed, signal, cmd }) => console.log(code, killed, signal, cmd));
  const [error] = await once(spawn('no-such-command', ['x']), 'error');
  console.log(error.message, error.spawnargs);
  const [source, sink] = [spawn('seq', ['50000']), spawn('wc', ['-l'], { stdio: ['pipe', 'inherit', 'inherit'] })];
  source.stdout.pipe(sink.stdin);
  console.log(await once(sink, 'exit'));
}
main();
