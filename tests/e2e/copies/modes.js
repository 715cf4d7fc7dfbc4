// Creates files and directories with explicit modes, and under a umask.
const { execSync } = require('node:child_process');
const fs = require('node:fs');

async function main() {
  fs.writeFileSync('write', '', { mode: 0o640 });
  fs.writeFileSync('write', '', { mode: 0o700 });
  fs.appendFileSync('append', '', { mode: '600' });
  fs.closeSync(fs.openSync('open', 'w', 0o710));
  await fs.promises.writeFile('promise', '', { mode: 0o600 });
  await new Promise((resolve) => fs.createWriteStream('stream', { mode: 0o600 }).end(resolve));
  fs.mkdirSync('mkdir', 0o700);
  await fs.promises.mkdir('recursive/leaf', { mode: 0o750, recursive: true });
  fs.renameSync(fs.mkdtempSync('t'), 'mkdtemp');
  fs.copyFileSync('append', 'mkdir/copy');
  await fs.promises.cp('mkdir', 'parent/cp', { recursive: true });
  fs.mkdirSync('chmod');
  fs.chmodSync('chmod', 0o710);
  fs.writeFileSync('plain', '');

  console.log(process.umask('077').toString(8));
  fs.writeFileSync('masked', '');
  fs.mkdirSync('masked-directory');
  fs.copyFileSync('plain', 'copy-unmasked');
  console.log(`${execSync('umask; echo >child')}`.trim());
  console.log(process.umask(0o022).toString(8));
  fs.writeFileSync('unmasked', '');
}

main();
