// `RegExp.$1` and the other properties of the last match, which older scripts still read.

import { last_match } from 'guildhall:engine';

/** @type {Record<string, (match: RegExpExecArray) => string | undefined>} By their names, separated by spaces. */
const PROPERTIES = {
  'input $_': (match) => match.input,
  'lastMatch $&': (match) => match[0],
  'lastParen $+': (match) => match.slice(1).at(-1),
  'leftContext $`': (match) => match.input.slice(0, match.index),
  "rightContext $'": (match) => match.input.slice(match.index + match[0].length),
};
for (let group = 1; group <= 9; group++) PROPERTIES[`$${group}`] = (match) => match[group];

for (const [names, read] of Object.entries(PROPERTIES)) {
  const get = () => {
    const match = last_match();
    return (match && read(match)) ?? '';
  };
  for (const name of names.split(' ')) Object.defineProperty(RegExp, name, { get, set() {}, configurable: true });
}
