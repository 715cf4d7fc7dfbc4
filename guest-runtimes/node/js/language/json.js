// `JSON.parse` with V8's messages, which scripts print, and match, when their input is bad.

const SPACE = /[ \t\n\r]*/y;
// eslint-disable-next-line no-control-regex
const PLAIN = /[^"\\\x00-\x1f]*/y;
const DIGITS = /\d*/y;
/** How much of the text V8 quotes on each side of a token. */
const CONTEXT = 10;

/** Reads text that is known to be bad, in order to throw V8's error for it. */
class Scanner {
  at = 0;

  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  /** Moves past a match, and returns its length. @param {RegExp} pattern */
  skip(pattern) {
    const start = (pattern.lastIndex = this.at);
    pattern.test(this.text);
    this.at = pattern.lastIndex;
    return this.at - start;
  }

  /** Moves past the next character if it is one of these. @param {string} characters */
  take(characters) {
    const found = this.at < this.text.length && characters.includes(this.text[this.at]);
    if (found) this.at++;
    return found;
  }

  /** @param {string} character */
  token(character) {
    this.skip(SPACE);
    return this.take(character);
  }

  /** @param {string} what @returns {never} */
  fail(what) {
    throw new SyntaxError(`${what} JSON at position ${this.at}`);
  }

  /** @returns {never} */
  unexpected() {
    const { text, at } = this;
    if (at >= text.length) throw new SyntaxError('Unexpected end of JSON input');
    if (text[at] === '"') this.fail('Unexpected string in');
    if (/[-\d]/.test(text[at])) this.fail('Unexpected number in');
    if (['undefined', 'NaN', 'Infinity', '[object Object]'].includes(text)) {
      throw new SyntaxError(`"${text}" is not valid JSON`);
    }
    let quote = `"${text}"`;
    if (text.length > 2 * CONTEXT) {
      if (at < CONTEXT) quote = `"${text.slice(0, at + CONTEXT)}"...`;
      else if (at < text.length - CONTEXT) quote = `..."${text.slice(at - CONTEXT, at + CONTEXT)}"...`;
      else quote = `..."${text.slice(at - CONTEXT)}"`;
    }
    throw new SyntaxError(`Unexpected token '${text[at]}', ${quote} is not valid JSON`);
  }

  value() {
    if (this.token('"')) this.string();
    else if (this.take('{')) this.object();
    else if (this.take('[')) this.array();
    else if (/[-\d]/.test(this.text[this.at] ?? '')) this.number();
    else {
      const word = ['true', 'false', 'null'].find((word) => word[0] === this.text[this.at]);
      for (const letter of word ?? this.unexpected()) if (!this.take(letter)) this.unexpected();
    }
  }

  object() {
    if (this.token('}')) return;
    if (!this.take('"')) this.fail("Expected property name or '}' in");
    this.string();
    if (!this.token(':')) this.fail("Expected ':' after property name in");
    for (this.value(); this.token(','); this.value()) {
      if (!this.token('"')) this.fail('Expected double-quoted property name in');
      this.string();
      if (!this.token(':')) this.unexpected();
    }
    if (!this.take('}')) this.fail("Expected ',' or '}' after property value in");
  }

  array() {
    if (this.token(']')) return;
    do this.value();
    while (this.token(','));
    if (!this.take(']')) this.fail("Expected ',' or ']' after array element in");
  }

  string() {
    for (this.skip(PLAIN); !this.take('"'); this.skip(PLAIN)) {
      if (this.at >= this.text.length) this.fail('Unterminated string in');
      if (!this.take('\\')) this.fail('Bad control character in string literal in');
      if (this.take('u')) {
        for (let n = 0; n < 4; n++) if (!this.take('0123456789abcdefABCDEF')) this.fail('Bad Unicode escape in');
      } else if (!this.take('"\\/bfnrt')) {
        if (!(this.text.charCodeAt(this.at) <= 0xff)) this.unexpected();
        this.fail('Bad escaped character in');
      }
    }
  }

  number() {
    this.take('-');
    if (this.take('0')) {
      if (/\d/.test(this.text[this.at] ?? '')) this.unexpected();
    } else if (!this.skip(DIGITS)) this.fail('No number after minus sign in');
    if (this.take('.') && !this.skip(DIGITS)) this.fail('Unterminated fractional number in');
    if (this.take('eE')) {
      this.take('+-');
      if (!this.skip(DIGITS)) this.fail('Exponent part is missing a number in');
    }
  }
}

const original = JSON.parse;

JSON.parse = function parse(text, reviver) {
  const source = `${text}`;
  try {
    return original(source, reviver);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const scanner = new Scanner(source);
    try {
      scanner.value();
      scanner.skip(SPACE);
      if (scanner.at < source.length) scanner.fail('Unexpected non-whitespace character after');
    } catch (better) {
      Error.captureStackTrace(/** @type {Error} */ (better), parse);
      throw better;
    }
    throw error;
  }
};
