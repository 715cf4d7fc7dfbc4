// `--env-file` and `process.loadEnvFile`.

import { parseEnv } from 'skeleton:util';
import { readFileSync } from './fs/contents.js';
import { env } from './process.js';

/** A variable that is already set keeps its value. */
export function loadEnvFile(file = '.env') {
  for (const [name, value] of Object.entries(parseEnv(`${readFileSync(file)}`))) env[name] ??= value;
}
