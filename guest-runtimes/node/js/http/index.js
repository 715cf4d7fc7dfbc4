// `node:http` and `node:https`, as clients.

import { EventEmitter } from 'node:events';
import { urlToHttpOptions } from 'node:url';
import { coded, lacking } from '../errors.js';
import { ClientRequest, IncomingMessage } from './client.js';
import { validateHeaderName, validateHeaderValue } from './headers.js';
import { STATUS_CODES } from './statuses.js';

const METHODS = ['CONNECT', 'DELETE', 'GET', 'HEAD', 'OPTIONS', 'PATCH', 'POST', 'PUT', 'TRACE'];

/**
 * The broker owns the connections, so an agent's settings have no effect.
 * This is not a class, because older libraries inherit from it by calling it.
 * @this {any} @param {object} [options]
 */
function Agent(options) {
  this.options = { ...options };
}
Object.setPrototypeOf(Agent.prototype, EventEmitter.prototype);
Agent.prototype.destroy = () => {};

/** @param {string} scheme */
function client(scheme) {
  const protocol = `${scheme}:`;
  /** @param {any[]} args */
  const request = (...args) => {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    const parts = args.map((each) =>
      typeof each === 'string' || each instanceof URL ? urlToHttpOptions(new URL(each)) : each,
    );
    const options = Object.assign({}, ...parts);
    if ((options.protocol ??= protocol) !== protocol) {
      throw coded(
        'ERR_INVALID_PROTOCOL',
        `Protocol "${options.protocol}" not supported. Expected "${protocol}"`,
        TypeError,
      );
    }
    return new ClientRequest(options, callback);
  };
  return {
    ...{ Agent, globalAgent: Reflect.construct(Agent, []), request },
    get: (/** @type {unknown[]} */ ...args) => request(...args).end(),
    ...lacking(
      scheme,
      'createServer Server ServerResponse',
      'Nothing can listen on a port: write the result to a file.',
    ),
  };
}

export const https = client('https');

export const http = {
  ...client('http'),
  ...{ ClientRequest, IncomingMessage, METHODS, STATUS_CODES, validateHeaderName, validateHeaderValue },
  maxHeaderSize: 16 << 10,
};
