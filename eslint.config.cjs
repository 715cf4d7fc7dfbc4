const { configs } = require('@eslint/js');
const globals = require('globals');

module.exports = [
  configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-redeclare': ['error', { builtinGlobals: false }],
      'no-unused-vars': ['error', { ignoreRestSiblings: true }],
      'prefer-const': ['error', { destructuring: 'all' }],
    },
  },
  { files: ['guest-runtimes/node/js/**'], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ['host/console/**'], languageOptions: { globals: globals.browser } },
  { files: ['tests/clients/**'], languageOptions: { globals: { ...globals.node, document: 'readonly' } } },
];
