// The `Request` and `Response` of `fetch`, and the bodies that they carry.

import { Blob, Buffer } from 'node:buffer';
import { ReadableStream } from 'node:stream/web';
import { FormData, formDataToBlob } from 'skeleton:http_form_data';
import { unavailable } from '../errors.js';
import { asBuffer } from '../io.js';
import { Headers } from './headers.js';

/** @typedef {Iterable<Uint8Array> | AsyncIterable<Uint8Array>} Chunks */

/** A body's bytes, and the type that it implies. @param {any} body @returns {[Chunks, string?]} */
function extract(body) {
  if (body instanceof FormData) body = formDataToBlob(body, Blob);
  if (body instanceof Blob) return [/** @type {any} */ (body.stream()), body.type];
  if (body instanceof URLSearchParams)
    return [[Buffer.from(`${body}`)], 'application/x-www-form-urlencoded;charset=UTF-8'];
  if (body instanceof ArrayBuffer) return [[Buffer.from(body.slice())]];
  if (ArrayBuffer.isView(body)) return [[Buffer.from(asBuffer(body))]];
  if (body[Symbol.asyncIterator]) return [body];
  return [[Buffer.from(`${body}`)], 'text/plain;charset=UTF-8'];
}

/** @param {Chunks} chunks */
async function* plain(chunks) {
  for await (const chunk of chunks) yield new Uint8Array(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
}

class Body {
  /** @type {Chunks | null} */
  #chunks = null;
  #used = false;

  /** @param {unknown} body @param {unknown} headers */
  constructor(body, headers) {
    this.headers = new Headers(headers);
    if (body == null) return;
    const [chunks, type] = extract(body);
    this.#chunks = chunks;
    if (type && !this.headers.has('content-type')) this.headers.set('content-type', type);
  }

  /** @returns {ReadableStream | null} */
  get body() {
    if (this.#chunks === null || this.#chunks instanceof ReadableStream) return this.#chunks;
    return (this.#chunks = ReadableStream.from(plain(this.#chunks)));
  }

  get bodyUsed() {
    return this.#used || (this.#chunks instanceof ReadableStream && this.#chunks.locked);
  }

  async bytes() {
    if (this.bodyUsed) throw new TypeError('Body is unusable: Body has already been read');
    this.#used = this.#chunks !== null;
    const chunks = [];
    for await (const chunk of this.#chunks ?? []) chunks.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
    return new Uint8Array(Buffer.concat(chunks));
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }

  async json() {
    return JSON.parse(await this.text());
  }

  async blob() {
    return new Blob([await this.bytes()], { type: this.headers.get('content-type') ?? '' });
  }

  async formData() {
    if (!this.headers.get('content-type')?.startsWith('application/x-www-form-urlencoded')) {
      throw unavailable('Parsing multipart bodies', 'Read the body with arrayBuffer().');
    }
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(await this.text())) form.append(name, value);
    return form;
  }

  /** A second stream of the same bytes, for a clone. @param {Body} original */
  static tee(original) {
    if (original.bodyUsed) throw new TypeError('Body has already been consumed.');
    const [kept, copy] = original.body?.tee() ?? [null, null];
    original.#chunks = kept;
    return copy;
  }
}

/** @param {unknown} input */
function toUrl(input) {
  try {
    return new URL(`${input}`).href;
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
}

export class Request extends Body {
  /** @param {unknown} input @param {Record<string, any>} [init] */
  constructor(input, init) {
    const base = input instanceof Request ? input : undefined;
    const body = init?.body ?? base?.body;
    super(body, init?.headers ?? base?.headers);
    /** @type {string} */
    this.url = base?.url ?? toUrl(input);
    /** @type {string} */
    this.method = `${init?.method ?? base?.method ?? 'GET'}`.replace(/^(get|head|post|put|delete|options)$/i, (name) =>
      name.toUpperCase(),
    );
    /** @type {string} */
    this.redirect = init?.redirect ?? base?.redirect ?? 'follow';
    /** @type {AbortSignal} */
    this.signal = init?.signal ?? base?.signal ?? new AbortController().signal;
    if (body != null && ['GET', 'HEAD'].includes(this.method))
      throw new TypeError('Request with GET/HEAD method cannot have body.');
  }

  clone() {
    return new Request(this, { body: Body.tee(this) });
  }

  get [Symbol.toStringTag]() {
    return 'Request';
  }
}

export class Response extends Body {
  url = '';
  type = 'default';
  redirected = false;

  /** @param {unknown} [body] @param {{ status?: number, statusText?: string, headers?: unknown }} [init] */
  constructor(body, init) {
    super(body, init?.headers);
    this.status = init?.status ?? 200;
    this.statusText = init?.statusText ?? '';
  }

  get ok() {
    return this.status >= 200 && this.status < 300;
  }

  clone() {
    const { url, type, redirected } = this;
    return Object.assign(new Response(Body.tee(this), this), { url, type, redirected });
  }

  /** @param {unknown} value @param {ConstructorParameters<typeof Response>[1]} [init] */
  static json(value, init) {
    return new Response(new Blob([JSON.stringify(value)], { type: 'application/json' }), init);
  }

  /** @param {unknown} url */
  static redirect(url, status = 302) {
    return new Response(null, { status, headers: { location: toUrl(url) } });
  }

  static error() {
    return Object.assign(new Response(null, { status: 0 }), { type: 'error' });
  }

  get [Symbol.toStringTag]() {
    return 'Response';
  }
}
