// One request through the host's broker, which does TLS and follows no redirects.

import { close } from 'guildhall:handles';
import { receive, send } from 'guildhall:http';
import { ERRNO, codeOf } from '../errors.js';
import { Input, writeLater } from '../io.js';
import { complete, watchers } from '../loop.js';

/**
 * @typedef {{ method: string, url: URL, path?: string, headers: [string, string][], body?: Uint8Array }} Outgoing
 * @typedef {{ status: number, headers: [string, string][], body: Input | undefined }} Incoming
 */

/** The broker sets these itself. */
const MANAGED = /^(host|connection|content-length|keep-alive|transfer-encoding)$/i;

/** Words a failure as Node's sockets do. @param {any} error @param {URL} url */
function failure(error, url) {
  const [code, { hostname }] = [codeOf(error), url];
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') {
    return Object.assign(new Error(`getaddrinfo ${code} ${hostname}`), { code, syscall: 'getaddrinfo', hostname });
  }
  if (!(code in ERRNO)) return error;
  const message = `connect ${code} ${hostname}:${port}${code === 'ECONNREFUSED' ? '' : ` (${error.message})`}`;
  return Object.assign(new Error(message), {
    errno: -ERRNO[code][0],
    code,
    syscall: 'connect',
    address: hostname,
    port,
  });
}

/**
 * Calls back once, unless the function that it returns has abandoned the request first.
 * @param {Outgoing} request @param {(response: Incoming) => void} resolve @param {(error: Error) => void} reject
 */
export function exchange({ method, url, path = url.pathname + url.search, headers, body }, resolve, reject) {
  const fields = headers.filter(([name]) => !MANAGED.test(name));
  if (body) fields.push(['content-length', `${body.length}`]);
  /** @type {number[]} */
  let handles;
  try {
    handles = send(method, url.protocol === 'https:', url.host, path, fields);
  } catch (error) {
    let wanted = true;
    complete(() => wanted && reject(failure(error, url)));
    return () => void (wanted = false);
  }
  const [response, upload] = handles;
  const release = (/** @type {number} */ handle) => {
    watchers.delete(handle);
    close(handle);
  };
  const abandon = () => handles.forEach(release);
  // If the body cannot be sent, the response says why.
  if (body?.length) writeLater(upload, body, () => release(upload));
  else release(upload);
  const run = () => {
    let arrived;
    try {
      arrived = receive(response);
    } catch (error) {
      abandon();
      return reject(failure(error, url));
    }
    if (!arrived) return void watchers.set(response, { referenced: true, run });
    release(response);
    const [status, headers, stream] = arrived;
    resolve({ status, headers, body: stream === undefined ? undefined : new Input(stream) });
  };
  watchers.set(response, { referenced: true, run });
  return abandon;
}
