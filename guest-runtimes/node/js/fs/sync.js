// Every blocking `fs` function. The other two styles are made from these.

export { appendFileSync, copyFileSync, readFileSync, truncateSync, writeFileSync } from './contents.js';
export { closeSync, fsyncSync, fsyncSync as fdatasyncSync, ftruncateSync, openSync } from './descriptors.js';
export { readSync, readvSync, writeSync, writevSync } from './descriptors.js';
export { cpSync, mkdirSync, mkdtempSync, opendirSync, readdirSync, rmSync, rmdirSync } from './folders.js';
export { linkSync, readlinkSync, realpathSync, renameSync, symlinkSync, unlinkSync } from './names.js';
export {
  accessSync,
  chmodSync,
  chownSync,
  chownSync as lchownSync,
  existsSync,
  fchmodSync,
  fchownSync,
} from './status.js';
export { fstatSync, futimesSync, lstatSync, lutimesSync, statSync, utimesSync } from './status.js';
