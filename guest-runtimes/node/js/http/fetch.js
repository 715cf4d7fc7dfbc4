// `fetch`: redirects and compression, over `exchange`.

import { Buffer } from 'node:buffer';
import { pipeline } from 'node:stream';
import { createGunzip, createInflate } from 'node:zlib';
import { Request, Response } from './body.js';
import { exchange } from './exchange.js';
import { Headers } from './headers.js';
import { STATUS_CODES } from './statuses.js';

/** @typedef {import('./exchange.js').Incoming} Incoming */

const MOST_REDIRECTS = 20;
const DEFAULTS = { accept: '*/*', 'accept-encoding': 'gzip, deflate', 'accept-language': '*', 'user-agent': 'node' };

/** @param {unknown} cause */
const failed = (cause) => new TypeError('fetch failed', { cause });

/** @param {import('./exchange.js').Outgoing} request @param {AbortSignal} signal @returns {Promise<Incoming>} */
function send(request, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abandon = exchange(request, resolve, (error) => reject(failed(error)));
    const abort = () => {
      abandon();
      reject(signal.reason);
    };
    signal.addEventListener('abort', abort, { once: true });
  });
}

/** @param {import('node:stream').Readable} body @param {string | null} encoding @param {AbortSignal} signal */
async function* decoded(body, encoding, signal) {
  const decoder = /^(x-)?gzip$/i.test(encoding ?? '')
    ? createGunzip()
    : encoding === 'deflate'
      ? createInflate()
      : undefined;
  signal.throwIfAborted();
  signal.addEventListener('abort', () => body.destroy(), { once: true });
  try {
    yield* decoder ? pipeline(body, decoder, () => {}) : body;
  } catch (cause) {
    throw signal.aborted ? signal.reason : new TypeError('terminated', { cause });
  }
}

/** @param {URL} url */
function fromData({ href }) {
  const [, type, base64, data] = /^data:([^,]*?)(;base64)?,([^#]*)/.exec(href) ?? [];
  const body = Buffer.from(decodeURIComponent(data), base64 ? 'base64' : 'utf8');
  return new Response(body, { statusText: 'OK', headers: { 'content-type': type || 'text/plain;charset=US-ASCII' } });
}

/** @param {unknown} input @param {Record<string, any>} [init] */
export async function fetch(input, init) {
  const request = new Request(input, init);
  const { headers, redirect, signal } = request;
  let [url, { method }] = [new URL(request.url), request];
  if (url.protocol === 'data:') return fromData(url);
  const bytes = await request.bytes();
  let body = bytes.length > 0 || ['POST', 'PUT', 'PATCH'].includes(method) ? bytes : undefined;
  for (const [name, value] of Object.entries(DEFAULTS)) if (!headers.has(name)) headers.set(name, value);
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    if (!/^https?:$/.test(url.protocol)) throw failed(new Error('unknown scheme'));
    const incoming = await send({ method, url, headers: [...headers], body }, signal);
    const [{ status }, fields] = [incoming, new Headers(incoming.headers)];
    const location = [301, 302, 303, 307, 308].includes(status) && redirect !== 'manual' && fields.get('location');
    if (!location) {
      const empty = method === 'HEAD' || [204, 205, 304].includes(status);
      const chunks = empty || !incoming.body ? null : decoded(incoming.body, fields.get('content-encoding'), signal);
      const response = new Response(chunks, { status, statusText: STATUS_CODES[status], headers: fields });
      return Object.assign(response, { url: url.href.split('#')[0], type: 'basic', redirected: redirects > 0 });
    }
    incoming.body?.destroy();
    if (redirect === 'error') throw failed(new Error('unexpected redirect'));
    const next = new URL(location, url);
    if (next.origin !== url.origin)
      for (const name of ['authorization', 'cookie', 'proxy-authorization']) headers.delete(name);
    if (status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST') {
      [method, body] = ['GET', undefined];
      headers.delete('content-type');
    }
    url = next;
  }
  throw failed(new Error('redirect count exceeded'));
}
