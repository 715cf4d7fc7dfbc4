// `node:child_process`, with `exec` and `execFile`, which collect a child's output.

import { Buffer } from 'node:buffer';
import { promisify } from 'node:util';
import { coded, lacking } from '../errors.js';
import { ChildProcess, spawn } from './spawn.js';
import { MAX_BUFFER } from './start.js';
import { execFileSync, execSync, spawnSync } from './sync.js';

/** Tells the optional arguments apart by their types. @param {any[]} given */
const sort = (given) => ({
  args: given.find(Array.isArray) ?? [],
  options: given.find((each) => each && typeof each === 'object' && !Array.isArray(each)) ?? {},
  callback: given.find((each) => typeof each === 'function'),
});

/** @param {string} file @param {unknown[]} given */
function execFile(file, ...given) {
  const { args, options, callback } = sort(given);
  const { encoding = 'utf8', maxBuffer = MAX_BUFFER } = options;
  const child = spawn(file, args, { ...options, stdio: 'pipe' });
  /** @type {Error | undefined} */
  let failure;
  const outputs = /** @type {const} */ (['stdout', 'stderr']).map((name) => {
    /** @type {Buffer[]} */
    const chunks = [];
    let room = maxBuffer;
    if (Buffer.isEncoding(encoding)) child[name].setEncoding(encoding);
    child[name].on('data', (/** @type {any} */ chunk) => {
      const bytes = Buffer.from(chunk, encoding);
      chunks.push(bytes.subarray(0, Math.max(0, room)));
      if ((room -= bytes.length) >= 0) return;
      failure ??= coded('ERR_CHILD_PROCESS_STDIO_MAXBUFFER', `${name} maxBuffer length exceeded`, RangeError);
      child.kill(options.killSignal);
    });
    return chunks;
  });
  child.on('error', (error) => (failure ??= error));
  child.on('close', (code, signal) => {
    const [stdout, stderr] = outputs
      .map((chunks) => Buffer.concat(chunks))
      .map((all) => (Buffer.isEncoding(encoding) ? all.toString(encoding) : all));
    const cmd = [file, ...args].join(' ');
    if (code !== 0)
      failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), { code, killed: child.killed, signal });
    callback?.(failure ? Object.assign(failure, { cmd }) : null, stdout, stderr);
  });
  return child;
}

/** @param {string} line @param {unknown[]} given */
function exec(line, ...given) {
  const { options, callback } = sort(given);
  return execFile(line, { ...options, shell: options.shell || true }, callback);
}

for (const run of [exec, execFile]) {
  /** @param {string} file @param {unknown[]} given */
  const value = (file, ...given) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    /** @param {Error | null} error @param {unknown} stdout @param {unknown} stderr */
    const settle = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    return Object.assign(promise, { child: run(file, ...given, settle) });
  };
  Object.defineProperty(run, promisify.custom, { value });
}

export default {
  ...{ ChildProcess, exec, execFile, execFileSync, execSync, spawn, spawnSync },
  ...lacking('child_process', 'fork', 'There is no IPC channel: use spawn(process.execPath, [script]), and its stdio.'),
};
