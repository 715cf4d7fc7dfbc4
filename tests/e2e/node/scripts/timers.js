const { setTimeout: sleep } = require('timers/promises');
setTimeout(() => console.log('timeout 1'), 0);
setTimeout(() => console.log('timeout 2'), 2);
Promise.resolve().then(() => console.log('reaction'));
queueMicrotask(() => console.log('microtask'));
process.nextTick((word) => console.log(word), 'tick');
clearTimeout(+setTimeout(() => console.log('cleared'), 1));
setTimeout(() => console.log('unreferenced'), 60_000).unref();

async function main() {
  const started = performance.now();
  await sleep(30);
  console.log(performance.now() - started >= 29);
  let turns = 0;
  await new Promise((done) =>
    setInterval(function () {
      if (++turns === 3) done(clearInterval(this));
    }, 1),
  );
  await require('fs').promises.stat('.');
  setTimeout(() => console.log('timeout after I/O'), 0);
  setImmediate(() => console.log('immediate after I/O'));
  await sleep(60_000, null, { signal: AbortSignal.timeout(20) }).catch((error) => console.log(error.name, error.code));
  Promise.reject(new Error('rejected'));
  setTimeout(() => {
    throw new Error('thrown');
  }, 5);
}
process.on('unhandledRejection', (error) => console.log('unhandled', error.message));
process.on('uncaughtException', (error) => console.log('uncaught', error.message));
process.once('beforeExit', () => setImmediate(() => console.log('revived')));
process.on('exit', (code) => console.log('exit', code));
main();
