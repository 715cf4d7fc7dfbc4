// `node:os`, of a small Linux machine with one core.

import { memory, now } from 'guildhall:system';
import { ERRNO } from './errors.js';
import process, { SIGNALS } from './process.js';

/** All that WebAssembly can address. The policy's limit is not known here. */
const MEMORY = 2 ** 32;

const homedir = () => process.env.HOME || '/home';

export default {
  EOL: '\n',
  devNull: '/dev/null',
  constants: {
    errno: Object.fromEntries(Object.entries(ERRNO).map(([code, [number]]) => [code, number])),
    signals: SIGNALS,
  },
  arch: () => process.arch,
  availableParallelism: () => 1,
  cpus: () => [{ model: 'WebAssembly', speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  endianness: () => 'LE',
  freemem: () => MEMORY - memory(),
  getPriority: () => 0,
  homedir,
  hostname: () => 'localhost',
  loadavg: () => [0, 0, 0],
  machine: () => 'x86_64',
  networkInterfaces: () => ({}),
  platform: () => process.platform,
  release: () => '6.0.0',
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || '/tmp').replace(/(.)\/$/, '$1'),
  totalmem: () => MEMORY,
  type: () => 'Linux',
  uptime: () => now() / 1000,
  userInfo: () => ({
    uid: 1000,
    gid: 1000,
    username: process.env.USER ?? 'user',
    homedir: homedir(),
    shell: '/bin/bash',
  }),
  version: () => 'WASI',
};
