// wasm-rquickjs wraps some of the language's own functions as it loads. The wrappers slow every
// script, and do only what our patch to QuickJS does, or what a debugger would want.

/** @type {[object, string][]} */
const WRAPPED = [
  [Error, 'captureStackTrace'],
  [Error, 'prepareStackTrace'],
  [String.prototype, 'repeat'],
  [WeakMap.prototype, 'delete'],
  [WeakMap.prototype, 'set'],
  [WeakSet.prototype, 'add'],
  [WeakSet.prototype, 'delete'],
];

const originals = WRAPPED.map(([owner, name]) => Object.getOwnPropertyDescriptor(owner, name) ?? {});

/** Puts the originals back. */
export function restore() {
  WRAPPED.forEach(([owner, name], index) => Object.defineProperty(owner, name, originals[index]));
  completeCallSites();
}

/** Gives the frames that `Error.prepareStackTrace` is handed the methods that only V8's have. */
function completeCallSites() {
  Error.prepareStackTrace = (_, sites) => sites;
  const [site] = /** @type {any} */ (new Error().stack);
  Reflect.set(Error, 'prepareStackTrace', undefined);
  const prototype = Object.getPrototypeOf(site);
  for (const name of ['getThis', 'getEvalOrigin']) prototype[name] = () => undefined;
  for (const name of ['getTypeName', 'getMethodName']) prototype[name] = () => null;
  for (const name of ['isEval', 'isConstructor', 'isAsync', 'isPromiseAll']) prototype[name] = () => false;
  prototype.isToplevel = () => true;
  prototype.getScriptNameOrSourceURL = prototype.getFileName;
  prototype.toString = function () {
    const place = `${this.getFileName()}:${this.getLineNumber()}:${this.getColumnNumber()}`;
    return this.getFunctionName() ? `${this.getFunctionName()} (${place})` : place;
  };
}
